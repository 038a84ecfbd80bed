#include "engine/plan/plan_tree.h"

#include <algorithm>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/logical/plan_visits.h"

namespace orrery::planning {
namespace {

constexpr int kModestNodes = 8192;
constexpr int kModestDepth = 256;

bool FitsAllowance(const Expression& expression, int depth_left, int& nodes_left) {
  --nodes_left;
  return depth_left > 0 && nodes_left >= 0 &&
         std::ranges::all_of(expression.arguments, [&](const ExpressionPtr& argument) {
           return FitsAllowance(*argument, depth_left - 1, nodes_left);
         });
}

template <typename Named>
void AppendIds(const std::vector<Named>& columns, Layout& layout) {
  for (const Named& column : columns) {
    layout.push_back(column.id);
  }
}

void AppendPlace(ExpressionPtr& expression, std::vector<ExpressionPtr*>& places) {
  if (expression) {
    places.push_back(&expression);
  }
}

void AppendPlaces(Aggregate& aggregate, std::vector<ExpressionPtr*>& places) {
  for (ExpressionPtr& argument : aggregate.arguments) {
    AppendPlace(argument, places);
  }
  AppendPlace(aggregate.filter, places);
}

}  // namespace

PlanPtr Filtered(PlanPtr input, Conditions conditions) {
  if (conditions.empty()) {
    return input;
  }
  return PlanOf(FilterNode{MakeAnd(std::move(conditions))}, std::move(input));
}

PlanPtr CopyOf(const Plan& plan) {
  auto copy = std::make_unique<Plan>(Plan{plan.node});
  for (const PlanPtr& input : plan.inputs) {
    copy->inputs.push_back(CopyOf(*input));
  }
  return copy;
}

bool IsVolatileStep(Plan& step) {
  bool is_volatile = false;
  VisitStep(step, [&](const ExpressionPtr& expression) { is_volatile |= IsVolatile(*expression); });
  return is_volatile;
}

Layout OutputsOf(const ScanNode& scan) {
  Layout layout;
  AppendIds(scan.columns, layout);
  return layout;
}

Layout OutputsOf(const Plan& plan) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    return OutputsOf(*scan);
  }
  if (const auto* values = NodeOf<ValuesNode>(plan)) {
    return values->ids;
  }
  if (const auto* set = NodeOf<SetNode>(plan)) {
    return set->ids;
  }
  if (const auto* round = NodeOf<LastRoundNode>(plan)) {
    return round->ids;
  }
  Layout layout;
  if (const auto* project = NodeOf<ProjectNode>(plan)) {
    AppendIds(project->columns, layout);
    return layout;
  }
  if (const auto* aggregate = NodeOf<AggregateNode>(plan)) {
    AppendIds(aggregate->groups, layout);
    AppendIds(aggregate->aggregates, layout);
    if (!aggregate->grouping_sets.empty()) {
      layout.push_back(aggregate->set_number);
    }
    return layout;
  }
  layout = OutputsOf(*plan.inputs[0]);
  if (const auto* window = NodeOf<WindowNode>(plan)) {
    AppendIds(window->calls, layout);
  } else if (const auto* expand = NodeOf<ExpandNode>(plan)) {
    std::ranges::copy(expand->ids(), std::back_inserter(layout));
  } else if (const auto* join = NodeOf<JoinNode>(plan)) {
    std::ranges::copy(AddedColumns(*join, *plan.inputs[1]), std::back_inserter(layout));
  }
  return layout;
}

bool IsComputedColumn(const Plan& plan, ColumnId id) {
  if (NodeOf<JoinNode>(plan) != nullptr || NodeOf<FilterNode>(plan) != nullptr) {
    return std::ranges::any_of(plan.inputs,
                               [&](const PlanPtr& input) { return IsComputedColumn(*input, id); });
  }
  return !plan.inputs.empty() && std::ranges::count(OutputsOf(plan), id) > 0;
}

Layout AddedColumns(const JoinNode& join, const Plan& right) {
  if (join.kind == JoinKind::kSemi || join.kind == JoinKind::kAnti) {
    return {};
  }
  return join.kind == JoinKind::kMark ? Layout{join.mark} : OutputsOf(right);
}

std::vector<ExpressionPtr*> ExpressionsOf(AggregateNode& node) {
  std::vector<ExpressionPtr*> places;
  for (NamedExpression& group : node.groups) {
    AppendPlace(group.expression, places);
  }
  for (NamedAggregate& named : node.aggregates) {
    AppendPlaces(named.aggregate, places);
  }
  return places;
}

std::vector<ExpressionPtr*> ExpressionsOf(WindowNode& node) {
  std::vector<ExpressionPtr*> places;
  for (WindowCall& call : node.calls) {
    AppendPlaces(call.function, places);
    AppendPlace(call.frame.start_offset, places);
    AppendPlace(call.frame.end_offset, places);
  }
  return places;
}

ColumnSet ReadByAggregate(AggregateNode& node) {
  ColumnSet read;
  for (const ExpressionPtr* expression : ExpressionsOf(node)) {
    read.AddReadBy(*expression);
  }
  return read;
}

void AddReadByWindow(WindowNode& node, ColumnSet& columns) {
  columns.Add(node.partition);
  for (const SortKey& key : node.order) {
    columns.Add(key.id);
  }
  for (const ExpressionPtr* expression : ExpressionsOf(node)) {
    columns.AddReadBy(*expression);
  }
}

ExpressionPtr Substitute(const ExpressionPtr& expression, const Substitution& values) {
  if (!expression || values.empty()) {
    return expression;
  }
  bool put_constant = false;
  const ExpressionPtr result = Rewrite(expression, [&](const ExpressionPtr& node) -> ExpressionPtr {
    const auto found =
        node->kind == ExpressionKind::kColumn ? values.find(node->column) : values.end();
    if (found == values.end()) {
      return nullptr;
    }
    put_constant |= found->second->kind == ExpressionKind::kConstant;
    return found->second;
  });
  return put_constant ? Simplify(result) : result;
}

bool IsModest(const Expression& expression) {
  int nodes_left = kModestNodes;
  return FitsAllowance(expression, kModestDepth, nodes_left);
}

}  // namespace orrery::planning
