#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/plan/column_statistics.h"
#include "engine/plan/plan_tree.h"
#include "storage/rollups/block_selection.h"

// What statistics tell of the blocks of a table on disk. For the first column of its sort key,
// these look at only a few blocks of each segment.

namespace orrery::planning {

/// Sure bounds on a time column of any table. They may be infinite.
[[nodiscard]] IntegerRange TimeBounds(const Table& table, std::size_t column);

/// The blocks that may hold a value in one of the ranges, which ascend. The column is held in
/// 64-bit integers.
[[nodiscard]] std::vector<SegmentBlocks> BlocksWithin(const Table& table, std::size_t column,
                                                      std::span<const IntegerRange> ranges);

/// About the share of the scan's blocks that the conditions on its sort key leave to be read.
[[nodiscard]] double ScannedShare(const ScanNode& scan, const Conditions& conditions);

/// Whole blocks with about so many rows. They lie side by side, as those of a piece do.
[[nodiscard]] std::shared_ptr<const Table> SampleOfBlocks(const Table& table, std::uint64_t rows);

}  // namespace orrery::planning
