#include <algorithm>
#include <utility>

#include "engine/expression/builders.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/key_join.h"
#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/shapes.h"

namespace orrery::planning {
namespace {

/// Gives the input's distinct rows, and changes `ids` to their columns.
void RemoveRepeats(PlanPtr& input, Layout& ids, ColumnRegistry& columns) {
  const Layout before = ids;
  for (ColumnId& id : ids) {
    id = AddColumnLike(id, columns);
  }
  input = PlanOf(AggregateNode{ColumnsAs(before, ids, columns)}, std::move(input));
}

bool MayGiveNull(const Plan& plan, ColumnId id);

bool MayComputeNull(const std::vector<NamedExpression>& values, const Plan& input, ColumnId id) {
  const auto found = std::ranges::find(values, id, &NamedExpression::id);
  return found == values.end() || found->expression->kind != ExpressionKind::kColumn ||
         MayGiveNull(input, found->expression->column);
}

/// Also true if the plan lacks the column.
bool MayGiveNull(const Plan& plan, ColumnId id) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    const std::optional<std::size_t> column = TableColumnOf(*scan, id);
    return !column || *column >= scan->table->definition().columns.size() ||
           MayHoldNull(*scan->table, *column);
  }
  if (const auto* project = NodeOf<ProjectNode>(plan)) {
    return MayComputeNull(project->columns, *plan.inputs[0], id);
  }
  if (const auto* aggregate = NodeOf<AggregateNode>(plan)) {
    return !aggregate->grouping_sets.empty() ||
           MayComputeNull(aggregate->groups, *plan.inputs[0], id);
  }
  if (const auto* join = NodeOf<JoinNode>(plan)) {
    return join->kind == JoinKind::kFull ||
           (MayGiveNull(*plan.inputs[0], id) &&
            (join->kind != JoinKind::kInner || MayGiveNull(*plan.inputs[1], id)));
  }
  return plan.inputs.size() != 1 || MayGiveNull(*plan.inputs[0], id);
}

/// NULL matches NULL. But only a plain equality lets the join filter the scan of its larger side.
Conditions RowsAreSame(const SetNode& set, const Plan& plan, const ColumnRegistry& columns) {
  Conditions conditions;
  for (std::size_t index = 0; index < set.ids.size(); ++index) {
    const ExpressionPtr left = ColumnFor(set.input_ids[0][index], columns);
    const ExpressionPtr right = ColumnFor(set.input_ids[1][index], columns);
    conditions.push_back(MayGiveNull(*plan.inputs[0], left->column) &&
                                 MayGiveNull(*plan.inputs[1], right->column)
                             ? MakeNot(MakeIsDistinctFrom(left, right, {}))
                             : MakeCompare(CompareOp::kEqual, left, right, {}));
  }
  return conditions;
}

}  // namespace

bool SetOperationAsJoin(PlanPtr& plan, ColumnRegistry& columns) {
  auto* set = NodeOf<SetNode>(*plan);
  if (set == nullptr || set->kind == SetKind::kUnion || set->all || set->ids.empty() ||
      !IsMovable(*plan)) {
    return false;
  }
  Layout& left = set->input_ids[0];
  Layout& right = set->input_ids[1];
  // A comparison that is no key to hash would be tried on every pair.
  if (!JoinKeys::Of(RowsAreSame(*set, *plan, columns), ColumnSet(left)).rest.empty()) {
    return false;
  }
  if (!IsUniqueIn(*plan->inputs[0], ColumnSet(left))) {
    RemoveRepeats(plan->inputs[0], left, columns);
  }
  if (!IsUniqueIn(*plan->inputs[1], ColumnSet(right))) {
    RemoveRepeats(plan->inputs[1], right, columns);
  }
  JoinNode join{set->kind == SetKind::kIntersect ? JoinKind::kSemi : JoinKind::kAnti,
                MakeAnd(RowsAreSame(*set, *plan, columns))};
  plan = PlanOf(ProjectNode{ColumnsAs(left, set->ids, columns)},
                PlanOf(std::move(join), std::move(plan->inputs[0]), std::move(plan->inputs[1])));
  return true;
}

}  // namespace orrery::planning
