#pragma once

#include <optional>
#include <span>
#include <vector>

#include "proto/types/batch.h"
#include "runtime/task_context.h"
#include "storage/catalog/table_layout.h"

namespace orrery {

/// Sorted rows in stored form, with the values that they are sorted by.
struct KeyedRows {
  Batch rows;
  std::vector<Column> key;
};

/// Merges lists of rows by copying whole stretches, as suits lists that take turns seldom. None if
/// they do so often that sorting is faster. Of equal rows, those of the earliest list come first.
/// Requires: each list is sorted throughout, and no part of it is empty.
[[nodiscard]] std::optional<Batch> TryMergeStretches(const TableLayout& layout,
                                                     std::span<const std::vector<KeyedRows>> lists,
                                                     const TaskContext& context);

}  // namespace orrery
