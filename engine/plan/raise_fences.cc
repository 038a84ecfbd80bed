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

/// In a filter or a join, other than within a fence.
bool HoldsFallible(const Plan& plan) {
  const auto* filter = NodeOf<FilterNode>(plan);
  const auto* join = NodeOf<JoinNode>(plan);
  return (filter != nullptr && IsFallible(filter->condition)) ||
         (join != nullptr && IsFallible(join->condition)) ||
         (!IsFence(plan) &&
          std::ranges::any_of(plan.inputs, [](const PlanPtr& one) { return HoldsFallible(*one); }));
}

void Fence(PlanPtr& plan, Conditions conditions) {
  plan = PlanOf(FilterNode{MakeAnd(std::move(conditions)), true}, std::move(plan));
}

enum class Fences { kEnter, kPass };

/// Whether it holds only tables that are joined by their keys, as those of a star are.
bool IsStarShaped(const Plan& plan, Fences fences) {
  if (NodeOf<ScanNode>(plan) != nullptr || (fences == Fences::kPass && IsFence(plan))) {
    return true;
  }
  if (!IsReordered(plan) || !std::ranges::all_of(plan.inputs, [&](const PlanPtr& input) {
        return IsStarShaped(*input, fences);
      })) {
    return false;
  }
  const auto* join = NodeOf<JoinNode>(plan);
  if (join == nullptr) {
    return true;
  }
  const auto is_looked_up = [&](std::size_t side) {
    return MatchesAtMostOnce(*plan.inputs[side], Conjuncts(join->condition),
                             ColumnSet(OutputsOf(*plan.inputs[1 - side])));
  };
  if (join->kind == JoinKind::kInner) {
    return is_looked_up(1) || is_looked_up(0);
  }
  return is_looked_up(1) && (fences == Fences::kEnter || !HoldsFallible(*plan.inputs[1]));
}

/// `has_other_joins` says that the tree has more than a star outside its fences.
Conditions TakeFallible(PlanPtr& plan, bool has_other_joins);

/// Leaves a fence only if something may fail.
void Finish(PlanPtr& plan) {
  const bool has_other_joins = !IsStarShaped(*plan, Fences::kPass);
  if (Conditions fallible = TakeFallible(plan, has_other_joins); !fallible.empty()) {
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

Conditions TakeFallibleOfJoin(JoinNode& join, PlanPtr& plan, bool has_other_joins) {
  if (FailsByItself(join, *plan)) {
    for (PlanPtr& input : plan->inputs) {
      Conditions own = TakeFallible(input, has_other_joins);
      Fence(input, std::move(own));
    }
    Fence(plan, {});
    return {};
  }
  Conditions fallible = TakeFallible(plan->inputs[0], has_other_joins);
  if (join.kind != JoinKind::kInner) {
    Finish(plan->inputs[1]);
    return fallible;
  }
  AppendConditions(TakeFallible(plan->inputs[1], has_other_joins), fallible);
  Conditions on = Conjuncts(join.condition);
  AppendConditions(TakeIf(on, IsFallible), fallible);
  join.condition = AllOf(std::move(on));
  return fallible;
}

/// What lies within a fence is a view's or a policy's own, and stays.
Conditions TakeFallible(PlanPtr& plan, bool has_other_joins) {
  if (!IsReordered(*plan)) {
    RaiseFences(plan);
    return {};
  }
  if (auto* join = NodeOf<JoinNode>(*plan)) {
    return TakeFallibleOfJoin(*join, plan, has_other_joins);
  }
  const FilterNode filter = *NodeOf<FilterNode>(*plan);
  plan = std::move(plan->inputs[0]);
  Conditions fallible;
  if (filter.is_fence) {
    // A join skips one side, and its errors, if the other has no rows for it. So another join must
    // not get in before those that hide rows, which only a star rules out.
    const bool stays = has_other_joins && !IsStarShaped(*plan, Fences::kEnter);
    RaiseFences(plan);
    if (stays) {
      Fence(plan, {});
    }
  } else {
    fallible = TakeFallible(plan, has_other_joins);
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
