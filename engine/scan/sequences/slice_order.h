#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/row_order.h"

namespace orrery::scan {

/// Sorts the rows of a slice, with little work where they were stored nearly so.
struct SliceOrder {
  std::vector<SortColumn> keys;
  /// So many of the keys begin the table's sort key. They all rise, or all fall.
  std::size_t stored_count = 1;

  /// `segment_ends` tells where the rows of each segment end, which are in their stored order.
  void Sort(Batch& rows, std::span<const std::size_t> segment_ends,
            const TaskContext& context) const;
};

/// A flag for each row, set if it differs from the one before in a key, and for the first.
[[nodiscard]] RowList FlagRuns(const Batch& rows, std::span<const SortColumn> keys);

}  // namespace orrery::scan
