#include "engine/bind/branches.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/bind/domain_filters.h"
#include "engine/bind/plan_walk.h"
#include "engine/expression/analysis.h"
#include "engine/expression/choice.h"
#include "engine/expression/may_fail.h"

namespace orrery::binder {
namespace {

void RemoveOwnColumns(const Plan& plan, std::set<ColumnId>& columns) {
  for (const ColumnId id : OutputSet(plan)) {
    columns.erase(id);
  }
  for (const PlanPtr& input : plan.inputs) {
    RemoveOwnColumns(*input, columns);
  }
}

/// Those that take part in its join: the steps, and the comparison of IN or ANY.
void VisitJoined(Deferred& subquery, const ExpressionVisitor& visit) {
  VisitAllSteps(*subquery.plan, visit);
  if (subquery.kind == Deferred::Kind::kAny) {
    visit(subquery.operand);
  }
}

std::set<ColumnId> OuterColumnsOf(Deferred& subquery) {
  std::set<ColumnId> columns;
  VisitJoined(subquery, [&](const ExpressionPtr& expression) {
    const std::vector<ColumnId> read = ColumnsOf(*expression);
    columns.insert(read.begin(), read.end());
  });
  RemoveOwnColumns(*subquery.plan, columns);
  return columns;
}

bool MayFailOn(const std::set<ColumnId>& columns, const Expression& expression) {
  return MayFail(expression) && std::ranges::any_of(ColumnsOf(expression), [&](ColumnId id) {
           return columns.contains(id);
         });
}

bool NeedsGuard(Deferred& subquery, bool spares_constants) {
  Plan& plan = *subquery.plan;
  const std::set<ColumnId> outer = OuterColumnsOf(subquery);
  const bool is_scalar = subquery.kind == Deferred::Kind::kScalar;
  if (is_scalar && !HasAtMostOneRow(plan)) {
    return !outer.empty() || !spares_constants;
  }
  bool may_fail = false;
  const auto look = [&](const ExpressionPtr& part) {
    may_fail = may_fail || (outer.empty() ? MayFail(*part) : MayFailOn(outer, *part));
  };
  if (!outer.empty()) {
    VisitJoined(subquery, look);
  } else if (is_scalar && std::holds_alternative<ProjectNode>(plan.node)) {
    VisitStep(plan, look);
  }
  return may_fail;
}

/// Such a term of WHERE may become a semi join, and then has no value to read.
bool HasTestOfSubquery(const Binding& binding, const Expression& condition) {
  return std::ranges::any_of(ColumnsOf(condition), [&](ColumnId id) {
    const auto found = binding.deferred.find(id);
    return found != binding.deferred.end() && found->second.kind != Deferred::Kind::kScalar;
  });
}

}  // namespace

void Branches::Reach(const Expression& part, const ExpressionPtr& when) {
  if (binding_.deferred.empty() || (passed_.empty() && !when)) {
    return;
  }
  for (const ColumnId id : ColumnsOf(part)) {
    const auto found = binding_.deferred.find(id);
    if (found == binding_.deferred.end() || already_read_.contains(id)) {
      continue;
    }
    Deferred& subquery = found->second;
    if (subquery.kind != Deferred::Kind::kScalar && subquery.operand) {
      Reach(*subquery.operand, when);
    }
    if (!subquery.plan) {
      continue;
    }
    ExpressionList conditions = passed_;
    if (when) {
      conditions.push_back(when);
    }
    if (CallsSetFunction(*subquery.plan)) {
      binding_.CountTerms(conditions.size(), subquery.position);
      subquery.reach.insert(subquery.reach.begin(), conditions.begin(), conditions.end());
    }
    Guard(subquery, std::move(conditions));
  }
}

void Branches::GoOnIf(ExpressionPtr condition) {
  const std::vector<ColumnId> read = ColumnsOf(*condition);
  already_read_.insert(read.begin(), read.end());
  passed_.push_back(std::move(condition));
}

void Branches::StopIf(const ExpressionPtr& condition, bool truth) {
  if (!binding_.deferred.empty()) {
    GoOnIf(MakeNot(MakeIsTruth(condition, truth)));
  }
}

void Branches::Guard(Deferred& subquery, ExpressionList conditions) {
  if (kind_ == Kind::kFilters) {
    if (!subquery.guard || !MayFail(*subquery.guard)) {
      return;
    }
    std::erase_if(conditions, [&](const auto& term) { return HasTestOfSubquery(binding_, *term); });
  } else if (!subquery.guard) {
    const bool reads_rows = std::ranges::any_of(
        conditions, [](const ExpressionPtr& term) { return !ColumnsOf(*term).empty(); });
    if (!NeedsGuard(subquery, kind_ == Kind::kAlternatives && reads_rows)) {
      return;
    }
  }
  if (subquery.guard) {
    conditions.push_back(subquery.guard);
  }
  const ExpressionPtr guard =
      Rewrite(MakeAnd(std::move(conditions)), [&](const ExpressionPtr&) -> ExpressionPtr {
        binding_.CountTerms(1, subquery.position);
        return nullptr;
      });
  if (!IsVolatile(*guard)) {
    subquery.guard = guard;
  }
}

bool HasAtMostOneRow(const Plan& plan) {
  if (const auto* limit = std::get_if<LimitNode>(&plan.node)) {
    return limit->count && *limit->count <= 1;
  }
  const bool adds_no_rows = std::holds_alternative<ProjectNode>(plan.node) ||
                            std::holds_alternative<FilterNode>(plan.node);
  return adds_no_rows ? HasAtMostOneRow(*plan.inputs[0]) : IsScalarAggregate(plan);
}

void ComputeOnlyWhen(const ExpressionPtr& guard, Deferred& subquery) {
  // Such a subquery has its domains filtered instead.
  if (CallsSetFunction(*subquery.plan)) {
    return;
  }
  const std::set<ColumnId> outer = OuterColumnsOf(subquery);
  VisitJoined(subquery, [&](ExpressionPtr& expression) {
    // Comparisons stay in sight, since they are the keys of joins.
    expression = Rewrite(expression, [&](const ExpressionPtr& part) {
      const bool computes = part->kind == ExpressionKind::kArithmetic ||
                            part->kind == ExpressionKind::kCast ||
                            part->kind == ExpressionKind::kCall;
      return computes && MayFailOn(outer, *part) ? MakeChoice(guard, part) : nullptr;
    });
  });
}

bool IsScalarAggregate(const Plan& plan) {
  const auto* aggregation = std::get_if<AggregateNode>(&plan.node);
  return aggregation != nullptr && aggregation->groups.empty() &&
         aggregation->grouping_sets.empty();
}

}  // namespace orrery::binder
