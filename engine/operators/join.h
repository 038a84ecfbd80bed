#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/operators/operator.h"
#include "engine/plan/logical_plan.h"

namespace orrery {

enum class JoinSide { kLeft, kRight };

struct JoinSpec {
  JoinNode node;
  /// Columns of either side, or the mark.
  Layout output;
  /// Outlives the operator.
  const ColumnRegistry* columns = nullptr;
};

/// Holds one side in memory and streams the other past it. Without an equality between the sides
/// it tries every pair. Requires: a single join, and a mark join for IN, hold the right side.
[[nodiscard]] OperatorPtr MakeHashJoin(OperatorPtr left, OperatorPtr right, JoinSpec spec,
                                       JoinSide held, const TaskContext& context);

/// The mark join that stands for IN.
[[nodiscard]] OperatorPtr MakeMembershipJoin(OperatorPtr left, OperatorPtr right, JoinSpec spec,
                                             const TaskContext& context);

/// As in "Left join (hash) on a = b".
[[nodiscard]] std::string JoinText(const JoinNode& node, std::string_view method,
                                   const ColumnNamer& name);

}  // namespace orrery
