#include <algorithm>
#include <utility>

#include "engine/plan/key_join.h"
#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/shapes.h"

namespace orrery::planning {
namespace {

bool GivesItsOnlyValue(const NamedAggregate& named) {
  using enum AggregateKind;
  const Aggregate& aggregate = named.aggregate;
  return aggregate.Is(kSum, kMin, kMax, kBitAnd, kBitOr, kBitXor) && !aggregate.filter &&
         aggregate.arguments[0]->type == aggregate.type;
}

bool HasOneRowPerGroup(const AggregateNode& node, const Plan& input) {
  ColumnSet keys;
  for (const auto& [id, expression] : node.groups) {
    if (expression->kind == ExpressionKind::kColumn) {
      keys.Add(expression->column);
    }
  }
  return !node.groups.empty() && node.grouping_sets.empty() && IsUniqueIn(input, keys);
}

}  // namespace

bool DropGroupsOfOneRow(PlanPtr& plan, ColumnRegistry& /*columns*/) {
  const auto* node = NodeOf<AggregateNode>(*plan);
  if (node == nullptr || !std::ranges::all_of(node->aggregates, GivesItsOnlyValue) ||
      IsOfTables(*plan->inputs[0]) || !HasOneRowPerGroup(*node, *plan->inputs[0]) ||
      !IsMovable(*plan)) {
    return false;
  }
  ProjectNode project{node->groups};
  for (const auto& [id, aggregate] : node->aggregates) {
    project.columns.push_back({id, aggregate.arguments[0]});
  }
  plan->node = std::move(project);
  return true;
}

}  // namespace orrery::planning
