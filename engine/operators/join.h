#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/execution/operator.h"
#include "engine/logical/logical_plan.h"
#include "engine/operators/join_keys.h"

namespace orrery {

enum class JoinSide { kLeft, kRight };

struct JoinSpec {
  JoinNode node;
  /// Columns of either side, or the mark.
  Layout output;
  /// Outlives the operator.
  const ColumnRegistry* columns = nullptr;
  JoinSide held = JoinSide::kRight;
  /// An estimate.
  double streamed_rows = 0;
  /// Sets of columns, some perhaps of other tables, that are equal in every row that is of use.
  std::vector<Layout> equal_columns;
};

/// Holds one side, on disk if it must, and streams the other past it. Without an equality between
/// the sides it searches by their inequalities, or else tries every pair. Requires: a single join,
/// and a mark join for IN, hold the right side. Only the streamed side may repeat, and then no held
/// row is given without a match.
[[nodiscard]] OperatorPtr MakeHashJoin(OperatorPtr left, OperatorPtr right, JoinSpec spec,
                                       const TaskContext& context);

/// What `Operator::Narrow` of a join tells its streamed side and its held side. Either may be null.
[[nodiscard]] std::array<ExpressionPtr, 2> TestsForSides(const ExpressionPtr& test,
                                                         const JoinKeys& keys,
                                                         const Layout& streamed, const Layout& held,
                                                         const JoinSpec& spec);

/// As in "Left join (hash) on a = b".
[[nodiscard]] std::string JoinText(const JoinNode& node, std::string_view method,
                                   const ColumnNamer& name);

}  // namespace orrery
