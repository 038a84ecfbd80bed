#pragma once

#include <cstddef>
#include <memory>

#include "engine/operators/join.h"
#include "engine/scan/star_query.h"

namespace orrery {

struct MergeInput {
  std::unique_ptr<BlockListing> rows;
  /// The listing's first table, and the column by which its segments are sorted.
  const Table* table = nullptr;
  std::size_t sort_column = 0;
  /// A column of the listing that has the same values.
  ColumnId key = 0;
};

/// Joins a range of keys at a time, holding only that range of one side in memory.
/// Requires: the condition equates the two keys; no IN; a single join holds the right side.
[[nodiscard]] OperatorPtr MakeMergeJoin(MergeInput left, MergeInput right, JoinSpec spec,
                                        JoinSide held, const TaskContext& context);

}  // namespace orrery
