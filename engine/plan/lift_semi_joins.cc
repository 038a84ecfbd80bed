#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/plan/plan_tree.h"
#include "engine/plan/rewrites.h"

namespace orrery::planning {
namespace {

/// The semi join's condition in terms of the groups, or null if it reads more of the rows.
ExpressionPtr ConditionOnGroups(const AggregateNode& aggregate, const Plan& join) {
  const ColumnSet rows(OutputsOf(*join.inputs[0]));
  bool reads_rows = false;
  const ExpressionPtr condition =
      Rewrite(NodeOf<JoinNode>(join)->condition, [&](const ExpressionPtr& node) -> ExpressionPtr {
        for (const auto& [id, expression] : aggregate.groups) {
          if (SameExpression(*node, *expression)) {
            return MakeColumn(id, node->type);
          }
        }
        reads_rows |= node->kind == ExpressionKind::kColumn && rows.Has(node->column);
        return nullptr;
      });
  return reads_rows || IsVolatile(*condition) ? nullptr : condition;
}

}  // namespace

void LiftSemiJoins(Plan& plan) {
  for (const PlanPtr& input : plan.inputs) {
    LiftSemiJoins(*input);
  }
  const auto* aggregate = NodeOf<AggregateNode>(plan);
  if (aggregate == nullptr || aggregate->groups.empty() || !aggregate->grouping_sets.empty()) {
    return;
  }
  Plan& below = *plan.inputs[0];
  auto* join = NodeOf<JoinNode>(below);
  // With one key, the star scan does better to filter by the subquery's values.
  if (join == nullptr || join->kind != JoinKind::kSemi || Conjuncts(join->condition).size() < 2) {
    return;
  }
  if (ExpressionPtr condition = ConditionOnGroups(*aggregate, below)) {
    join->condition = std::move(condition);
    std::swap(plan.node, below.node);
    plan.inputs.push_back(std::move(below.inputs[1]));
    below.inputs.pop_back();
  }
}

}  // namespace orrery::planning
