#include <algorithm>
#include <array>

#include "engine/expression/analysis.h"
#include "engine/logical/plan_visits.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/rewrites.h"

namespace orrery::planning {
namespace {

constexpr std::array kRulesForFlatPlans{
    DropEmptyBranches,       AggregateWithinBranches,   CountThroughSets, AggregateBeforeInnerJoins,
    AggregateBeforeLeftJoin, AggregateBeforeConditions, GroupsAsWindow,   TotalFromGroups,
    MatchOnlyExtremes};

class Regrouper {
 public:
  explicit Regrouper(ColumnRegistry& columns) : columns_(columns) {}

  /// From the bottom. Most rules leave a step over one that has changed to the next round.
  bool Run(PlanPtr& plan) {
    // The rules sample tables, and the values of hidden rows must not shape the plan.
    if (IsFence(*plan)) {
      return false;
    }
    // Before the other rules take its joins apart.
    if (SelfJoinsAsFunnel(plan, columns_)) {
      return true;
    }
    const bool changed = RunBelow(plan);
    if (JoinWithinBranches(plan, columns_)) {
      return true;
    }
    const bool may_lose_step =
        (NodeOf<AggregateNode>(*plan) != nullptr || NodeOf<SetNode>(*plan) != nullptr) &&
        !guarded_.HasAny(OutputsOf(*plan));
    if (may_lose_step &&
        (SetOperationAsJoin(plan, columns_) || (!changed && DropGroupsOfOneRow(plan, columns_)))) {
      return true;
    }
    return changed ||
           std::ranges::any_of(kRulesForFlatPlans, [&](auto rule) { return rule(plan, columns_); });
  }

 private:
  bool RunBelow(PlanPtr& plan) {
    bool changed = false;
    if (InnerJoins::Absorbs(*plan)) {
      const InnerJoins joins(plan);
      Guard(joins.conditions);
      for (PlanPtr* input : joins.inputs) {
        changed |= Run(*input);
      }
      return changed;
    }
    GuardInputsOf(*plan);
    for (PlanPtr& input : plan->inputs) {
      changed |= Run(input);
    }
    return changed;
  }

  void Guard(const Conditions& conditions) {
    for (const ExpressionPtr& condition : conditions) {
      guarded_.AddReadBy(MayFail(*condition) ? condition : nullptr);
    }
  }

  void GuardInputsOf(Plan& step) {
    if (const auto* project = NodeOf<ProjectNode>(step)) {
      for (const auto& [id, expression] : project->columns) {
        guarded_.AddReadBy(guarded_.Has(id) ? expression : nullptr);
      }
    } else if (const auto* set = NodeOf<SetNode>(step)) {
      for (const Layout& ids : set->input_ids) {
        guarded_.Add(guarded_.HasAny(set->ids) ? ids : Layout{});
      }
    } else if (NodeOf<FilterNode>(step) != nullptr || NodeOf<JoinNode>(step) != nullptr) {
      VisitStep(step, [&](const ExpressionPtr& condition) { Guard(Conjuncts(condition)); });
    }
  }

  ColumnRegistry& columns_;
  /// Read by a condition that may fail, as in `HAVING 1 / sum(x) > 0`. The step that gives one must
  /// stay, or the condition could sink to rows that a join would have dropped.
  ColumnSet guarded_;
};

}  // namespace

bool Regroup(Query& query) { return Regrouper(query.columns).Run(query.plan); }

}  // namespace orrery::planning
