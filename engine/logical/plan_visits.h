#pragma once

#include <algorithm>
#include <functional>

#include "engine/logical/logical_plan.h"

// The ids and the expressions that the steps of a plan hold.

namespace orrery {

/// The ids that a step defines, which may be changed if the step may.
template <typename Step, typename Visitor>
void VisitDefinedIds(Step& step, Visitor visit) {
  const auto each = [&](auto& items) {
    for (auto& item : items) {
      visit(item.id);
    }
  };
  if (auto* scan = std::get_if<ScanNode>(&step.node)) {
    each(scan->columns);
  } else if (auto* values = std::get_if<ValuesNode>(&step.node)) {
    std::ranges::for_each(values->ids, visit);
  } else if (auto* expansion = std::get_if<ExpandNode>(&step.node)) {
    for (auto& set : expansion->sets) {
      std::ranges::for_each(set.ids, visit);
    }
    if (expansion->ordinality) {
      visit(*expansion->ordinality);
    }
  } else if (auto* projection = std::get_if<ProjectNode>(&step.node)) {
    each(projection->columns);
  } else if (auto* join = std::get_if<JoinNode>(&step.node)) {
    if (join->kind == JoinKind::kMark) {
      visit(join->mark);
    }
  } else if (auto* aggregation = std::get_if<AggregateNode>(&step.node)) {
    each(aggregation->groups);
    each(aggregation->aggregates);
    if (!aggregation->grouping_sets.empty()) {
      visit(aggregation->set_number);
    }
  } else if (auto* set = std::get_if<SetNode>(&step.node)) {
    std::ranges::for_each(set->ids, visit);
  } else if (auto* round = std::get_if<LastRoundNode>(&step.node)) {
    std::ranges::for_each(round->ids, visit);
  } else if (auto* window = std::get_if<WindowNode>(&step.node)) {
    each(window->calls);
  }
}

/// The ids of its inputs that a step names outside expressions.
void VisitNamedIds(Plan& step, const std::function<void(ColumnId&)>& visit);

using ExpressionVisitor = std::function<void(ExpressionPtr&)>;

/// These leave out null pointers.
void VisitIfPresent(ExpressionPtr& expression, const ExpressionVisitor& visit);
void VisitAggregate(Aggregate& aggregate, const ExpressionVisitor& visit);
void VisitStep(Plan& step, const ExpressionVisitor& visit);
void VisitAllSteps(Plan& plan, const ExpressionVisitor& visit);

}  // namespace orrery
