#pragma once

#include <cstddef>
#include <memory>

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

}  // namespace orrery::scan
