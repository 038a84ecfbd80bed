#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "storage/table/table.h"

namespace orrery::planning {

/// The numbers of some rows of a resident table, evenly spread.
[[nodiscard]] std::vector<std::uint32_t> SampleRows(const Table& table);

/// The same, but spread as a column of `facts` refers to them, as far as the bounds of its blocks
/// show. Facts often use a small part of a dimension, as of a calendar. Reads no block.
///
/// Requires: `facts` is on disk, and the column and the dimension's key are one 64-bit integer.
[[nodiscard]] std::vector<std::uint32_t> SampleRowsReachedBy(const Table& dimension,
                                                             const Table& facts,
                                                             std::size_t column);

}  // namespace orrery::planning
