#include <utility>

#include "engine/expression/builders.h"
#include "engine/operators/join_keys.h"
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

/// NULL matches NULL.
Conditions RowsAreSame(const Layout& left, const Layout& right, const ColumnRegistry& columns) {
  Conditions conditions;
  for (std::size_t index = 0; index < left.size(); ++index) {
    conditions.push_back(MakeNot(
        MakeIsDistinctFrom(ColumnFor(left[index], columns), ColumnFor(right[index], columns), {})));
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
  if (!JoinKeys::Of(RowsAreSame(left, right, columns), ColumnSet(left)).rest.empty()) {
    return false;
  }
  if (!IsUniqueIn(*plan->inputs[0], ColumnSet(left))) {
    RemoveRepeats(plan->inputs[0], left, columns);
  }
  if (!IsUniqueIn(*plan->inputs[1], ColumnSet(right))) {
    RemoveRepeats(plan->inputs[1], right, columns);
  }
  JoinNode join{set->kind == SetKind::kIntersect ? JoinKind::kSemi : JoinKind::kAnti,
                MakeAnd(RowsAreSame(left, right, columns))};
  plan = PlanOf(ProjectNode{ColumnsAs(left, set->ids, columns)},
                PlanOf(std::move(join), std::move(plan->inputs[0]), std::move(plan->inputs[1])));
  return true;
}

}  // namespace orrery::planning
