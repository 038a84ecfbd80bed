#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "storage/table/table.h"

// An attached table does not store its parent's key. These read it from the parent.

namespace orrery {

[[nodiscard]] bool IsParentKey(const Table& table, std::size_t column);

/// Writes the parent's row for each of `rows`, which never descend.
void FindParentRows(const ParentRuns& runs, std::span<const std::uint32_t> rows,
                    std::uint32_t* parent_rows);

/// That column of the key, for the block's `parent_rows`, as in `ParentRuns`. They never descend.
[[nodiscard]] Column ReadParentKeys(const Segment& segment, std::size_t block, std::size_t column,
                                    std::span<const std::uint32_t> parent_rows);

/// The same for rows of the attached block itself, which never descend.
[[nodiscard]] Column GatherParentKeys(const Segment& segment, std::size_t block, std::size_t column,
                                      std::span<const std::uint32_t> rows);
/// The same for all of them.
[[nodiscard]] Column ExpandParentKeys(const Segment& segment, std::size_t block,
                                      std::size_t column);

}  // namespace orrery
