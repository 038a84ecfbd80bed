#include "engine/logical/plan_visits.h"

namespace orrery {

void VisitNamedIds(Plan& step, const std::function<void(ColumnId&)>& visit) {
  if (auto* sort = std::get_if<SortNode>(&step.node)) {
    for (SortKey& key : sort->keys) {
      visit(key.id);
    }
  } else if (auto* set = std::get_if<SetNode>(&step.node)) {
    for (Layout& ids : set->input_ids) {
      std::ranges::for_each(ids, visit);
    }
  } else if (auto* window = std::get_if<WindowNode>(&step.node)) {
    std::ranges::for_each(window->partition, visit);
    for (SortKey& key : window->order) {
      visit(key.id);
    }
  }
}

void VisitIfPresent(ExpressionPtr& expression, const ExpressionVisitor& visit) {
  if (expression) {
    visit(expression);
  }
}

void VisitAggregate(Aggregate& aggregate, const ExpressionVisitor& visit) {
  std::ranges::for_each(aggregate.arguments, visit);
  VisitIfPresent(aggregate.filter, visit);
}

void VisitStep(Plan& step, const ExpressionVisitor& visit) {
  if (auto* filter = std::get_if<FilterNode>(&step.node)) {
    visit(filter->condition);
  } else if (auto* projection = std::get_if<ProjectNode>(&step.node)) {
    std::ranges::for_each(projection->columns, visit, &NamedExpression::expression);
  } else if (auto* join = std::get_if<JoinNode>(&step.node)) {
    VisitIfPresent(join->condition, visit);
    VisitIfPresent(join->membership, visit);
  } else if (auto* aggregation = std::get_if<AggregateNode>(&step.node)) {
    std::ranges::for_each(aggregation->groups, visit, &NamedExpression::expression);
    for (NamedAggregate& named : aggregation->aggregates) {
      VisitAggregate(named.aggregate, visit);
    }
  } else if (auto* window = std::get_if<WindowNode>(&step.node)) {
    for (WindowCall& call : window->calls) {
      VisitAggregate(call.function, visit);
      VisitIfPresent(call.frame.start_offset, visit);
      VisitIfPresent(call.frame.end_offset, visit);
    }
  } else if (auto* expansion = std::get_if<ExpandNode>(&step.node)) {
    for (NamedSet& set : expansion->sets) {
      std::ranges::for_each(set.call.arguments, visit);
    }
  }
}

void VisitAllSteps(Plan& plan, const ExpressionVisitor& visit) {
  VisitStep(plan, visit);
  for (const PlanPtr& input : plan.inputs) {
    VisitAllSteps(*input, visit);
  }
}

}  // namespace orrery
