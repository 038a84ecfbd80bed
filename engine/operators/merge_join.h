#pragma once

#include <cstddef>
#include <memory>

#include "engine/operators/join.h"
#include "engine/scan/star_query.h"

namespace orrery {

struct MergeInput {
  StarQuery star;
  Layout layout;
  /// The column by which the segments of the star's first table are sorted.
  std::size_t sort_column = 0;
  /// A column of the layout that has the same values.
  ColumnId key = 0;

  [[nodiscard]] const Table* table() const { return star.tables.front().scan.table; }
};

/// Joins a range of keys at a time, holding only that range of one side in memory.
/// Requires: the condition equates the two keys; no IN; a single join holds the right side.
[[nodiscard]] OperatorPtr MakeMergeJoin(MergeInput left, MergeInput right, JoinSpec spec,
                                        const TaskContext& context);

}  // namespace orrery
