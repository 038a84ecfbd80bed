#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "engine/plan/rewrites.h"

// Among joins and filters, the later steps of planning compute a condition wherever they like. So
// in a tree of those that holds a fence, each condition that may fail goes to one fence on top. For
// `sales JOIN product WHERE 1 / product.size > 0`, with a policy on sales:
//
//   Join                            Fence: 1 / product.size > 0
//     Fence                           Join
//       Filter: policy         =>       Filter: policy
//         sales                           sales
//     Filter: 1 / size > 0              product
//       product
//
// The product is no secret, but an error would show that a hidden sale has it.

namespace orrery::planning {
namespace {

bool IsFallible(const ExpressionPtr& condition) { return condition && MayFail(*condition); }

/// Whether it is a step of such a tree.
bool IsReordered(const Plan& plan) {
  if (const auto* filter = NodeOf<FilterNode>(plan)) {
    return !IsVolatile(*filter->condition);
  }
  const auto* join = NodeOf<JoinNode>(plan);
  return join != nullptr && join->kind != JoinKind::kFull;
}

bool HoldsFence(const Plan& plan) {
  return IsFence(plan) ||
         (IsReordered(plan) &&
          std::ranges::any_of(plan.inputs, [](const PlanPtr& one) { return HoldsFence(*one); }));
}

void Fence(PlanPtr& plan, Conditions conditions) {
  plan = PlanOf(FilterNode{MakeAnd(std::move(conditions)), true}, std::move(plan));
}

Conditions TakeFallible(PlanPtr& plan);

/// Leaves a fence only if something may fail.
void Finish(PlanPtr& plan) {
  if (Conditions fallible = TakeFallible(plan); !fallible.empty()) {
    Fence(plan, std::move(fallible));
  }
}

/// Whether the join itself must compute something that may fail.
bool FailsByItself(const JoinNode& join, const Plan& plan) {
  if (join.kind != JoinKind::kInner) {
    const bool may_find_two =
        join.kind == JoinKind::kSingle && !MatchesAtMostOnce(*plan.inputs[1], {}, ColumnSet());
    return may_find_two || IsFallible(join.condition) || IsFallible(join.membership);
  }
  const ColumnSet left(OutputsOf(*plan.inputs[0]));
  Conditions safe = Conjuncts(join.condition);
  const Conditions fallible = TakeIf(safe, IsFallible);
  return JoinKeys::Of(safe, left).size() == 0 && JoinKeys::Of(fallible, left).size() > 0;
}

Conditions TakeFallibleOfJoin(JoinNode& join, PlanPtr& plan) {
  if (FailsByItself(join, *plan)) {
    for (PlanPtr& input : plan->inputs) {
      Conditions own = TakeFallible(input);
      Fence(input, std::move(own));
    }
    Fence(plan, {});
    return {};
  }
  Conditions fallible = TakeFallible(plan->inputs[0]);
  if (join.kind != JoinKind::kInner) {
    Finish(plan->inputs[1]);
    return fallible;
  }
  AppendConditions(TakeFallible(plan->inputs[1]), fallible);
  Conditions on = Conjuncts(join.condition);
  AppendConditions(TakeIf(on, IsFallible), fallible);
  join.condition = AllOf(std::move(on));
  return fallible;
}

/// What lies within a fence is a view's or a policy's own, and stays.
Conditions TakeFallible(PlanPtr& plan) {
  if (!IsReordered(*plan)) {
    RaiseFences(plan);
    return {};
  }
  if (auto* join = NodeOf<JoinNode>(*plan)) {
    return TakeFallibleOfJoin(*join, plan);
  }
  const FilterNode filter = *NodeOf<FilterNode>(*plan);
  plan = std::move(plan->inputs[0]);
  Conditions fallible;
  if (filter.is_fence) {
    RaiseFences(plan);
  } else {
    fallible = TakeFallible(plan);
  }
  Conditions own = Conjuncts(filter.condition);
  AppendConditions(TakeIf(own, IsFallible), fallible);
  std::erase_if(own,
                [](const ExpressionPtr& one) { return one->constant == Value::Boolean(true); });
  plan = Filtered(std::move(plan), std::move(own));
  return fallible;
}

}  // namespace

void RaiseFences(PlanPtr& plan) {
  if (HoldsFence(*plan)) {
    Finish(plan);
  } else {
    std::ranges::for_each(plan->inputs, RaiseFences);
  }
}

}  // namespace orrery::planning
