#include <algorithm>
#include <array>

#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/rewrites.h"

namespace orrery::planning {
namespace {

constexpr std::array kRegroupingRules{DropEmptyBranches,       JoinWithinBranches,
                                      AggregateWithinBranches, AggregateBeforeInnerJoins,
                                      AggregateBeforeLeftJoin, AggregateBeforeConditions, GroupsAsWindow, TotalFromGroups};

/// From the bottom. A step over one that has changed waits for the next round, as the rules expect
/// a flat plan.
bool RegroupSteps(PlanPtr& plan, ColumnRegistry& columns) {
  bool changed = false;
  if (InnerJoins::Absorbs(*plan)) {
    const InnerJoins joins(plan);
    for (PlanPtr* input : joins.inputs) {
      changed |= RegroupSteps(*input, columns);
    }
  } else {
    for (PlanPtr& input : plan->inputs) {
      changed |= RegroupSteps(input, columns);
    }
  }
  return SetOperationAsJoin(plan, columns) || changed ||
         std::ranges::any_of(kRegroupingRules, [&](auto rule) { return rule(plan, columns); });
}

}  // namespace

bool Regroup(Query& query) { return RegroupSteps(query.plan, query.columns); }

}  // namespace orrery::planning
