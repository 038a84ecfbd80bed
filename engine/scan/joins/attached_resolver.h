#pragma once

#include <cstddef>
#include <memory>

#include "engine/scan/filters/position_set.h"
#include "engine/scan/joins/resolver.h"
#include "engine/scan/rows/table_rows.h"

namespace orrery::scan {

/// Joins an attached row's parent, from the stored run lengths.
[[nodiscard]] std::unique_ptr<Resolver> MakeAttachedResolver(const Star& star, std::size_t table);

/// The block of `parent` that holds the parents of an attached block.
[[nodiscard]] const Piece& ParentBlock(const TableRows& parent, const Piece& block);

/// The runs of the rows that are left in a frame of an attached block, with `ends` counting those
/// rows. The result lasts until the thread's next call.
[[nodiscard]] const ParentRuns& ParentRunsOf(const Frame& frame);

/// Whether a block of the star's first table finds its rows of `table` by their runs alone.
[[nodiscard]] bool IsJoinedByRuns(const Star& star, std::size_t table);

/// Clears the rows whose parent in `table` is not in the set, a run at a time.
/// Requires: `IsJoinedByRuns`, and a whole block.
void KeepByParents(const Frame& frame, std::size_t table, const PositionSet& parents,
                   RowMask& mask);

}  // namespace orrery::scan
