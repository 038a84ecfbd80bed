#include "engine/bind/subqueries.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "engine/bind/branches.h"
#include "engine/bind/decorrelate.h"
#include "engine/bind/domain_filters.h"
#include "engine/bind/plan_steps.h"
#include "engine/bind/plan_walk.h"
#include "engine/expression/analysis.h"
#include "engine/expression/choice.h"
#include "engine/expression/may_fail.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// An aggregate without groups has one row for every host row, so a left join serves.
ExpressionPtr AttachAggregate(Binding& binding, PlanPtr& host, PlanPtr aggregate,
                              const ExpressionPtr& value, Decorrelator& decorrelator) {
  ExpressionList conditions = decorrelator.LiftIntoGroups(*aggregate);
  Substitutes results;
  for (const NamedAggregate& named : std::get<AggregateNode>(aggregate->node).aggregates) {
    results[named.id] = Decorrelator::OrEmptyResult(binding, named);
  }
  AddJoin(host, JoinKind::kLeft, std::move(aggregate), std::move(conditions));
  return Substitute(value, results);
}

/// Null if the subquery has no guard.
ExpressionPtr ApplyGuard(Binding& binding, PlanPtr& host, Deferred& part) {
  if (!part.guard) {
    return nullptr;
  }
  ExpressionPtr guard = AttachSubqueries(binding, host, part.guard);
  ComputeOnlyWhen(guard, part);
  return guard;
}

bool MayFailAtTheEnd(const Plan& plan) {
  const auto* projection = std::get_if<ProjectNode>(&plan.node);
  return projection != nullptr &&
         std::ranges::any_of(projection->columns, [](const NamedExpression& column) {
           return MayFail(*column.expression) && !IsVolatile(*column.expression);
         });
}

ExpressionPtr AttachScalar(Binding& binding, PlanPtr& host, Deferred& part,
                           std::vector<DomainHandle>* domains) {
  ExpressionList conditions;
  const ExpressionPtr guard = ApplyGuard(binding, host, part);
  if (guard && !HasAtMostOneRow(*part.plan)) {
    conditions.push_back(guard);
  }
  Decorrelator decorrelator(binding, host, part.position, domains);
  PlanPtr plan = std::move(part.plan);
  ExpressionPtr value = part.operand;
  const bool is_correlated = decorrelator.IsCorrelated(*plan);
  if (!is_correlated && !(guard && MayFailAtTheEnd(*plan))) {
    AddJoin(host, JoinKind::kSingle, std::move(plan), std::move(conditions));
    return value;
  }
  // The value is computed after the join, so that it cannot fail on a row that nothing asks for.
  if (const auto* projection = std::get_if<ProjectNode>(&plan->node)) {
    value = std::ranges::find(projection->columns, value->column, &NamedExpression::id)->expression;
    plan = std::move(plan->inputs[0]);
  }
  const auto* having = std::get_if<FilterNode>(&plan->node);
  if (is_correlated && having != nullptr && IsScalarAggregate(*plan->inputs[0])) {
    value = MakeChoice(having->condition, value);
    plan = std::move(plan->inputs[0]);
  }
  // The host of a later subquery could not be numbered below a left join.
  if (is_correlated && IsScalarAggregate(*plan) && !decorrelator.HasVolatileCorrelatedStep(*plan)) {
    return AttachAggregate(binding, host, std::move(plan), value, decorrelator);
  }
  std::ranges::move(decorrelator.Lift(plan), std::back_inserter(conditions));
  if (value->kind != ExpressionKind::kColumn || !OutputSet(*plan).contains(value->column)) {
    const ExpressionPtr found = MakeConstant(Value::Boolean(true));
    value = MakeChoice(binding.Read(AddColumns(binding, plan, {&found, 1})[0]), value);
  }
  AddJoin(host, JoinKind::kSingle, std::move(plan), std::move(conditions));
  return value;
}

/// Drops the steps that cannot change whether there is a row.
void SimplifyExists(PlanPtr& plan) {
  while (true) {
    const auto* limit = std::get_if<LimitNode>(&plan->node);
    const bool keeps_a_row = limit != nullptr && limit->offset == 0 && limit->count != 0;
    if (!keeps_a_row && !std::holds_alternative<ProjectNode>(plan->node) &&
        !std::holds_alternative<SortNode>(plan->node)) {
      return;
    }
    plan = std::move(plan->inputs[0]);
  }
}

void AttachTest(Binding& binding, PlanPtr& host, ColumnId id, JoinKind kind) {
  Deferred& part = binding.deferred.at(id);
  ExpressionPtr membership;
  if (part.kind == Deferred::Kind::kExists) {
    SimplifyExists(part.plan);
  }
  ApplyGuard(binding, host, part);
  if (part.kind != Deferred::Kind::kExists) {
    membership = AttachSubqueries(binding, host, part.operand);
  }
  std::vector<DomainHandle> domains;
  Decorrelator decorrelator(binding, host, part.position, part.reach.empty() ? nullptr : &domains);
  ExpressionList conditions = decorrelator.Lift(part.plan);
  FilterDomains(binding, *part.plan, domains, part.reach, part.position);
  if (membership && kind == JoinKind::kSemi) {
    conditions.push_back(std::exchange(membership, nullptr));
  }
  AddJoin(host, kind, std::move(part.plan), std::move(conditions));
  auto& join = std::get<JoinNode>(host->node);
  join.mark = kind == JoinKind::kMark ? id : ColumnId{};
  join.membership = std::move(membership);
}

ExpressionPtr AttachPart(Binding& binding, PlanPtr& host, ColumnId id) {
  Deferred& part = binding.deferred.at(id);
  switch (part.kind) {
    case Deferred::Kind::kScalar: {
      std::vector<DomainHandle> domains;
      ExpressionPtr value =
          AttachScalar(binding, host, part, part.reach.empty() ? nullptr : &domains);
      FilterDomains(binding, *host, domains, part.reach, part.position);
      return value;
    }
    case Deferred::Kind::kOnce: {
      const ExpressionPtr value = AttachSubqueries(binding, host, part.operand);
      return binding.Read(AddColumns(binding, host, {&value, 1})[0]);
    }
    default:
      AttachTest(binding, host, id, JoinKind::kMark);
      return binding.Read(id);
  }
}

template <typename ChooseHost>
ExpressionPtr AttachEach(Binding& binding, const ExpressionPtr& expression, ChooseHost host_for) {
  Substitutes results;
  for (const ColumnId id : ColumnsOf(*expression)) {
    const auto found = binding.deferred.find(id);
    if (found == binding.deferred.end()) {
      continue;
    }
    Deferred& part = found->second;
    if (!part.result) {
      part.result = AttachPart(binding, host_for(part), id);
    }
    results[id] = part.result;
  }
  return results.empty() ? expression : Substitute(expression, results);
}

bool PartReadsAnyOf(Binding& binding, Deferred& part, const std::set<ColumnId>& columns) {
  bool reads = false;
  VisitDeferred(part, [&](const ExpressionPtr& expression) {
    reads = reads || ReadsAnyOf(binding, *expression, columns);
  });
  return reads;
}

}  // namespace

bool ReadsAnyOf(Binding& binding, const Expression& expression, const std::set<ColumnId>& columns) {
  return std::ranges::any_of(ColumnsOf(expression), [&](ColumnId id) {
    const auto nested = binding.deferred.find(id);
    return columns.contains(id) || (nested != binding.deferred.end() && !nested->second.result &&
                                    PartReadsAnyOf(binding, nested->second, columns));
  });
}

ExpressionPtr AttachSubqueries(Binding& binding, PlanPtr& host, const ExpressionPtr& expression) {
  return AttachEach(binding, expression, [&](Deferred&) -> PlanPtr& { return host; });
}

ExpressionPtr AttachSubqueriesToSides(Binding& binding, PlanPtr& left, PlanPtr& right,
                                      const ExpressionPtr& condition) {
  return AttachEach(binding, condition, [&](Deferred& part) -> PlanPtr& {
    const auto reads = [&](const PlanPtr& side) {
      return PartReadsAnyOf(binding, part, OutputSet(*side));
    };
    if (part.guard && reads(left) && reads(right)) {
      part.guard = nullptr;
    }
    if (!reads(right)) {
      return left;
    }
    if (reads(left)) {
      Refuse(part.position, "A subquery that reads both sides of an outer join, in its ON clause,");
    }
    return right;
  });
}

bool HasSubquery(const Binding& binding, const Expression& expression) {
  return std::ranges::any_of(ColumnsOf(expression),
                             [&](ColumnId id) { return binding.deferred.contains(id); });
}

void ApplyCondition(Binding& binding, PlanPtr& host, const ExpressionPtr& condition) {
  ExpressionList plain;
  ExpressionList with_subqueries;
  std::map<ColumnId, int> uses;
  for (ExpressionPtr& term : Conjuncts(condition)) {
    for (const ColumnId id : ColumnsOf(*term)) {
      ++uses[id];
    }
    (HasSubquery(binding, *term) ? with_subqueries : plain).push_back(std::move(term));
  }
  AddFilter(host, std::move(plain));

  ExpressionList remaining;
  for (const ExpressionPtr& term : with_subqueries) {
    const bool negated = term->kind == ExpressionKind::kNot;
    const Expression& test = negated ? *term->arguments[0] : *term;
    if (test.kind == ExpressionKind::kColumn && uses[test.column] == 1) {
      // NOT IN is no anti join: a NULL on either side makes it unknown.
      const Deferred::Kind kind = binding.deferred.at(test.column).kind;
      if (kind == Deferred::Kind::kExists || (kind == Deferred::Kind::kAny && !negated)) {
        AttachTest(binding, host, test.column, negated ? JoinKind::kAnti : JoinKind::kSemi);
        continue;
      }
    }
    remaining.push_back(AttachSubqueries(binding, host, term));
  }
  AddFilter(host, std::move(remaining));
}

}  // namespace orrery::binder
