#pragma once

#include <memory>

#include "engine/execution/batch_store.h"
#include "engine/execution/operator.h"
#include "engine/logical/logical_plan.h"

namespace orrery {

/// Where a recursive union leaves each round for its own second input.
struct LastRound {
  std::unique_ptr<BatchStore> rows;
  /// Whether its inputs also read the last round of a recursion around it.
  bool is_nested = false;
};

[[nodiscard]] OperatorPtr MakeLastRound(std::shared_ptr<const LastRound> round, Layout layout);

/// The columns of both inputs line up with `node.ids`. Rounds may spill, but without ALL the
/// distinct rows must fit in memory.
[[nodiscard]] OperatorPtr MakeRecursiveUnion(OperatorPtr first, OperatorPtr next,
                                             std::shared_ptr<LastRound> round, const SetNode& node,
                                             const ColumnRegistry& columns,
                                             const TaskContext& context);

}  // namespace orrery
