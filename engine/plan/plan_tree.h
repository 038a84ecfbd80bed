#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "engine/logical/column_set.h"
#include "engine/logical/logical_plan.h"

// Building and reading logical plans.

namespace orrery::planning {

using Conditions = std::vector<ExpressionPtr>;
using Substitution = std::unordered_map<ColumnId, ExpressionPtr>;

template <typename Node, typename... Inputs>
[[nodiscard]] PlanPtr PlanOf(Node node, Inputs... inputs) {
  auto plan = std::make_unique<Plan>(Plan{std::move(node)});
  (plan->inputs.push_back(std::move(inputs)), ...);
  return plan;
}

/// Null if the plan's top node is of another kind.
template <typename Node>
[[nodiscard]] Node* NodeOf(Plan& plan) {
  return std::get_if<Node>(&plan.node);
}
template <typename Node>
[[nodiscard]] const Node* NodeOf(const Plan& plan) {
  return std::get_if<Node>(&plan.node);
}

[[nodiscard]] inline bool IsFence(const Plan& plan) {
  const auto* filter = NodeOf<FilterNode>(plan);
  return filter != nullptr && filter->is_fence;
}

[[nodiscard]] PlanPtr Filtered(PlanPtr input, Conditions conditions);

/// With the same ids.
[[nodiscard]] PlanPtr CopyOf(const Plan& plan);

/// Whether the step, or one under it, meets `test`.
template <typename Predicate>
[[nodiscard]] bool AnyStep(const Plan& plan, const Predicate& test) {
  return test(plan) || std::ranges::any_of(plan.inputs, [&](const PlanPtr& input) {
           return AnyStep(*input, test);
         });
}

/// Whether the step itself computes something volatile.
[[nodiscard]] bool IsVolatileStep(Plan& step);

[[nodiscard]] Layout OutputsOf(const Plan& plan);
[[nodiscard]] Layout OutputsOf(const ScanNode& scan);
/// Whether the column comes from an aggregate, a union or the like, and not straight from a table.
[[nodiscard]] bool IsComputedColumn(const Plan& plan, ColumnId id);

/// The columns that a join adds to those of its left side.
[[nodiscard]] Layout AddedColumns(const JoinNode& join, const Plan& right);

/// Where the expressions of a node are, null ones left out.
[[nodiscard]] std::vector<ExpressionPtr*> ExpressionsOf(AggregateNode& node);
[[nodiscard]] std::vector<ExpressionPtr*> ExpressionsOf(WindowNode& node);

/// Whether its result stays the same if a row comes twice.
[[nodiscard]] inline bool IgnoresRepeats(const Aggregate& aggregate) {
  return aggregate.distinct || aggregate.Is(AggregateKind::kMin, AggregateKind::kMax);
}

[[nodiscard]] ColumnSet ReadByAggregate(AggregateNode& node);
void AddReadByWindow(WindowNode& node, ColumnSet& columns);

/// `expression` may be null.
[[nodiscard]] ExpressionPtr Substitute(const ExpressionPtr& expression, const Substitution& values);

/// False for one so large or deep that copying it into others could blow a plan up.
[[nodiscard]] bool IsModest(const Expression& expression);

inline void AppendConditions(std::span<const ExpressionPtr> more, Conditions& conditions) {
  conditions.insert(conditions.end(), more.begin(), more.end());
}

/// Removes and returns the conditions that `wanted` accepts. Both lists keep their order.
template <typename Predicate>
Conditions TakeIf(Conditions& conditions, const Predicate& wanted) {
  Conditions taken;
  for (ExpressionPtr& condition : std::exchange(conditions, {})) {
    (wanted(condition) ? taken : conditions).push_back(std::move(condition));
  }
  return taken;
}

}  // namespace orrery::planning
