#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "proto/types/batch.h"
#include "runtime/task_context.h"
#include "storage/catalog/table_layout.h"

namespace orrery {

/// Puts values into stored form, adding their keys and texts to the table's key spaces. The rows of
/// a resident table get one more column: their own ordinals.
///
/// `values` has a column for each visible one. Throws: kResourceExhausted, naming the column.
[[nodiscard]] Batch EncodeRows(const TableLayout& layout, const Batch& values,
                               const TaskContext& context);

/// Throws: kConstraint if the column is declared NOT NULL and `values` has one.
void CheckNotNull(const TableLayout& layout, std::size_t column, const Column& values);

/// Completes the rows of an upsert that lacks the columns in `missing`. Row `i` takes them from row
/// `old_rows[i]` of what `read_old` gives, or keeps its defaults if that is `Column::kNoRow`.
[[nodiscard]] Batch KeepOldValues(const TableLayout& layout, const Batch& stored,
                                  std::span<const std::size_t> missing,
                                  std::span<const std::uint32_t> old_rows,
                                  const std::function<Column(std::size_t column)>& read_old,
                                  const TaskContext& context);

}  // namespace orrery
