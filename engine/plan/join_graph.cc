#include "engine/plan/join_graph.h"

#include <utility>

#include "engine/expression/analysis.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "engine/plan/relation.h"

namespace orrery::planning {
namespace {

JoinInput InputOf(PlanPtr plan, JoinNode join) {
  const ScanNode* scan = ScanUnderFilter(*plan);
  if (scan == nullptr) {
    return {std::nullopt, std::move(plan), std::move(join)};
  }
  const auto* filter = NodeOf<FilterNode>(*plan);
  return {StarQuery{{{*scan}}, Conjuncts(filter != nullptr ? filter->condition : nullptr)}, nullptr,
          std::move(join)};
}

/// `a LEFT JOIN (b LEFT JOIN c)` is `(a LEFT JOIN b) LEFT JOIN c`, if a missing b finds no c.
void AddRightSide(PlanPtr right, JoinNode join, JoinGraph& graph) {
  const auto* nested = NodeOf<JoinNode>(*right);
  if (join.kind == JoinKind::kLeft && nested != nullptr && nested->kind == JoinKind::kLeft &&
      !ColumnSet(OutputsOf(*right->inputs[1])).Touches(join.condition) &&
      RejectsNulls(Conjuncts(nested->condition), ColumnSet(OutputsOf(*right->inputs[0])))) {
    AddRightSide(std::move(right->inputs[0]), std::move(join), graph);
    AddRightSide(std::move(right->inputs[1]), *nested, graph);
  } else {
    graph.inputs.push_back(InputOf(std::move(right), std::move(join)));
  }
}

bool GivesExactlyOneRow(const Plan& plan) {
  const auto* aggregate = NodeOf<AggregateNode>(plan);
  return aggregate != nullptr && aggregate->groups.empty() && aggregate->grouping_sets.empty();
}

void AddToGraph(PlanPtr plan, JoinGraph& graph) {
  if (!JoinGraph::Absorbs(*plan) || NodeOf<ScanNode>(*plan) != nullptr) {
    graph.inputs.push_back(InputOf(std::move(plan), {}));
    return;
  }
  AddToGraph(std::move(plan->inputs[0]), graph);
  if (const auto* filter = NodeOf<FilterNode>(*plan)) {
    AppendConditions(Conjuncts(filter->condition), graph.conditions);
    return;
  }
  const JoinNode& join = *NodeOf<JoinNode>(*plan);
  PlanPtr right = std::move(plan->inputs[1]);
  // One row always matches, so these are all scalar subqueries and a filter.
  const bool is_scalar =
      GivesExactlyOneRow(*right) && (join.kind == JoinKind::kInner || join.kind == JoinKind::kSemi);
  if (is_scalar) {
    AddRightSide(std::move(right), {JoinKind::kSingle}, graph);
  } else if (join.kind == JoinKind::kInner) {
    AddToGraph(std::move(right), graph);
  } else {
    AddRightSide(std::move(right), join, graph);
    return;
  }
  AppendConditions(Conjuncts(join.condition), graph.conditions);
}

}  // namespace

Layout JoinInput::Columns() const { return star ? ColumnsOf(*star) : OutputsOf(*plan); }

JoinGraph JoinGraph::Of(PlanPtr plan) {
  JoinGraph graph;
  AddToGraph(std::move(plan), graph);
  return graph;
}

bool JoinGraph::Absorbs(const Plan& plan) {
  if (const auto* filter = NodeOf<FilterNode>(plan)) {
    return !filter->is_fence && !IsVolatile(*filter->condition) && Absorbs(*plan.inputs[0]);
  }
  const auto* join = NodeOf<JoinNode>(plan);
  return join != nullptr ? join->kind != JoinKind::kFull : NodeOf<ScanNode>(plan) != nullptr;
}

}  // namespace orrery::planning
