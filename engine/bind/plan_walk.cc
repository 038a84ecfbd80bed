#include "engine/bind/plan_walk.h"

#include <algorithm>
#include <utility>

#include "engine/bind/plan_steps.h"
#include "engine/expression/analysis.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// How many of its first inputs a step passes on whole.
std::size_t PassedInputCount(const Plan& step) {
  if (const auto* join = std::get_if<JoinNode>(&step.node)) {
    const bool only_left = join->kind == JoinKind::kSemi || join->kind == JoinKind::kAnti ||
                           join->kind == JoinKind::kMark;
    return only_left ? 1 : 2;
  }
  const bool replaces = std::holds_alternative<ProjectNode>(step.node) ||
                        std::holds_alternative<AggregateNode>(step.node) ||
                        std::holds_alternative<SetNode>(step.node);
  return replaces ? 0 : step.inputs.size();
}

void CollectOutputs(const Plan& plan, std::set<ColumnId>& outputs) {
  for (std::size_t input = 0; input < PassedInputCount(plan); ++input) {
    CollectOutputs(*plan.inputs[input], outputs);
  }
  VisitDefinedIds(plan, [&](ColumnId id) { outputs.insert(id); });
}

bool TryToCarryUp(const Binding& binding, Plan& step, ColumnId id) {
  bool is_defined = false;
  VisitDefinedIds(step, [&](ColumnId defined) { is_defined = is_defined || defined == id; });
  if (is_defined) {
    return true;
  }
  if (auto* projection = std::get_if<ProjectNode>(&step.node)) {
    const bool is_found = TryToCarryUp(binding, *step.inputs[0], id);
    if (is_found) {
      PassThrough(binding, *projection, id);
    }
    return is_found;
  }
  return std::ranges::any_of(
      std::span(step.inputs).first(PassedInputCount(step)),
      [&](const PlanPtr& input) { return TryToCarryUp(binding, *input, id); });
}

}  // namespace

std::set<ColumnId> OutputSet(const Plan& plan) {
  std::set<ColumnId> outputs;
  CollectOutputs(plan, outputs);
  return outputs;
}

bool IsWrittenJoin(const JoinNode& join) {
  return join.kind == JoinKind::kInner || join.kind == JoinKind::kLeft ||
         join.kind == JoinKind::kFull;
}

ExpressionPtr CarryUp(const Binding& binding, Plan& plan, ColumnId id) {
  Require(TryToCarryUp(binding, plan, id), "a traced column reaches the top of its plan");
  return binding.Read(id);
}

void VisitDeferred(Deferred& part, const ExpressionVisitor& visit) {
  VisitIfPresent(part.operand, visit);
  VisitIfPresent(part.guard, visit);
  if (part.plan) {
    VisitAllSteps(*part.plan, visit);
  }
}

bool AreSameExpressions(const ExpressionList& left, const ExpressionList& right) {
  return std::ranges::equal(left, right, [](const ExpressionPtr& a, const ExpressionPtr& b) {
    return SameExpression(*a, *b);
  });
}

ExpressionPtr Substitute(const ExpressionPtr& expression, const Substitutes& substitutes) {
  return Rewrite(expression, [&](const ExpressionPtr& part) -> ExpressionPtr {
    if (part->kind != ExpressionKind::kColumn) {
      return nullptr;
    }
    const auto found = substitutes.find(part->column);
    return found == substitutes.end() ? part : found->second;
  });
}

PlanPtr CopyPlan(Binding& binding, const Plan& plan, Substitutes& renamed, std::size_t position) {
  auto copy = std::make_unique<Plan>();
  copy->node = plan.node;
  for (const PlanPtr& input : plan.inputs) {
    copy->inputs.push_back(CopyPlan(binding, *input, renamed, position));
  }
  if (copy->inputs.empty()) {
    binding.CountRelation(position);
  }
  if (const auto* scan = std::get_if<ScanNode>(&plan.node)) {
    binding.scan_copies.emplace(scan, &std::get<ScanNode>(copy->node));
  }
  VisitStep(*copy, [&](ExpressionPtr& expression) {
    if (IsVolatile(*expression)) {
      Refuse(position, "This correlated subquery, over rows that depend on random(),",
             "Store those rows in a table first.");
    }
    expression = Substitute(expression, renamed);
  });
  const auto rename = [&](ColumnId& id) {
    ExpressionPtr& column = renamed[id];
    if (!column) {
      binding.CountTerms(1, position);
      column = binding.Read(binding.AddColumnFor(*binding.Read(id)));
    }
    id = column->column;
  };
  VisitNamedIds(*copy, rename);
  VisitDefinedIds(*copy, rename);
  return copy;
}

void ForScanAndCopies(const Binding& binding, ScanNode& scan,
                      const std::function<void(ScanNode&)>& change) {
  change(scan);
  const auto [first, last] = binding.scan_copies.equal_range(&scan);
  for (auto copy = first; copy != last; ++copy) {
    ForScanAndCopies(binding, *copy->second, change);
  }
}

}  // namespace orrery::binder
