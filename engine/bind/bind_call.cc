#include "engine/bind/bind_call.h"

#include <algorithm>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/bind/branches.h"
#include "engine/bind/grouping.h"
#include "engine/bind/hypothetical_ranks.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/select_sets.h"
#include "engine/bind/session_calls.h"
#include "engine/bind/subqueries.h"
#include "engine/bind/try_cast.h"
#include "engine/bind/whole_rows.h"
#include "engine/bind/windows.h"
#include "engine/expression/analysis.h"
#include "engine/functions/calls.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

[[noreturn]] void FailOnUnknownFunction(const ast::Expr& call) {
  std::vector<std::string> known = ScalarFunctionNames();
  for (const auto& more :
       {AggregateFunctionNames(), WindowFunctionNames(), SessionFunctionNames()}) {
    known.insert(known.end(), more.begin(), more.end());
  }
  FailAt(call.position, sqlstate::kUndefinedFunction, "There is no function \"{}\".{}", call.text,
         Suggestion(call.text, known));
}

ExpressionList BindArguments(const Clause& clause, const ast::Expr& call) {
  ExpressionList arguments;
  for (const ast::Expr& argument : call.arguments) {
    const ExpressionPtr row = BindRowArgument(clause, call, arguments.size());
    arguments.push_back(row ? row : BindRepeated(clause, argument, call.text == "nullif" ? 2 : 1));
  }
  return arguments;
}

/// SQL gives an aggregate to the nearest query whose rows it reads, or else to its own.
const Scope& OwnerOf(const Clause& clause, const ExpressionList& parts) {
  if (clause.scope.environment.outer == nullptr) {
    return clause.scope;
  }
  for (const Scope* level = &clause.scope; level != nullptr; level = level->environment.outer) {
    bool reads = false;
    for (const PlanPtr* input : level->inputs) {
      const std::set<ColumnId> columns = OutputSet(**input);
      for (const ExpressionPtr& part : parts) {
        reads = reads || ReadsAnyOf(clause.binding, *part, columns);
      }
    }
    if (reads) {
      return *level;
    }
  }
  return clause.scope;
}

ExpressionPtr BindGroupAggregate(const Clause& clause, const ast::Expr& call) {
  Scope rows = clause.scope;
  rows.grouping = nullptr;
  return AddAggregate(clause, call,
                      BindAggregateCall({clause.binding, rows, "another aggregate"}, call));
}

}  // namespace

ExpressionPtr BindCall(const Clause& clause, const ast::Expr& call) {
  Binding& binding = clause.binding;
  const std::string& name = call.text;
  if (!call.names.empty() && !IsScalarFunction(name) && !IsSetFunction(name)) {
    Reject(call.names[0].position, "{}() takes no named arguments. Pass them by position.", name);
  }
  if (name == kInputTest && !call.clauses) {
    return BindInputTest(clause, call);
  }
  const bool has_over = call.clauses && call.clauses->over;
  if (IsHypotheticalRank(call)) {
    return BindHypotheticalRank(clause, call);
  }
  if (IsAggregateFunction(name) && !has_over) {
    return BindGroupAggregate(clause, call);
  }
  if (IsAggregateFunction(name) || IsWindowFunction(name)) {
    if (!has_over) {
      Reject(call.position, "The window function {}() needs an OVER clause.", name);
    }
    if (clause.windows == nullptr) {
      Reject(call.position, "A window function is not allowed in {}. Compute it in a subquery.",
             clause.name);
    }
    return clause.windows->Bind(clause, call);
  }
  if (!call.clauses && std::ranges::count(SessionFunctionNames(), name) > 0) {
    return BindSessionCall(clause, call);
  }
  if (IsSetFunction(name)) {
    if (clause.sets == nullptr) {
      Reject(call.position, "{} is not allowed in {}. Put it in FROM.", name, clause.name);
    }
    return clause.sets->Bind(clause, call);
  }
  if (ExpressionPtr column = BindTrueType(clause, call)) {
    return column;
  }
  if (name != "coalesce" && !IsScalarFunction(name)) {
    FailOnUnknownFunction(call);
  }
  if (call.clauses) {
    Reject(call.position,
           "{}() is not an aggregate, so it takes no *, DISTINCT, ORDER BY, FILTER or OVER.", name);
  }
  if (name == "coalesce") {
    Clause branches = clause;
    if (std::exchange(branches.sets, nullptr) != nullptr) {
      branches.name = "COALESCE";
    }
    ExpressionList choices = BindExpressions(branches, call.arguments);
    Branches way(binding, Branches::Kind::kChoices);
    for (const ExpressionPtr& choice : choices) {
      way.Reach(*choice);
      way.GoOnIf(MakeIsNull(choice));
    }
    return MakeCoalesce(std::move(choices), binding.expressions);
  }
  if (ExpressionPtr object = BindRowToJson(clause, call)) {
    return object;
  }
  ExpressionList arguments = BindArguments(clause, call);
  if (!call.names.empty()) {
    std::vector<std::string> names(call.names.size());
    std::ranges::transform(call.names, names.begin(), &ast::Name::text);
    arguments = PlaceNamedArguments(name, arguments, names);
  }
  const bool is_leaf = arguments.empty();
  ExpressionPtr result = MakeCall(name, std::move(arguments), binding.expressions);
  binding.volatile_call_count += is_leaf && IsVolatile(*result) ? 1 : 0;
  return result;
}

ExpressionPtr AddAggregate(const Clause& clause, const ast::Expr& call, Aggregate aggregate) {
  ExpressionList parts;
  VisitAggregate(aggregate, [&](const ExpressionPtr& part) { parts.push_back(part); });
  if (const Scope& owner = OwnerOf(clause, parts); &owner != &clause.scope) {
    if (owner.grouping == nullptr) {
      Reject(call.position,
             "{}() reads only the rows of an outer query, so it is an aggregate of that query, "
             "which allows none in this place.",
             call.text);
    }
    if (std::ranges::any_of(parts,
                            [&](const auto& part) { return owner.grouping->IsReadBy(*part); })) {
      Reject(call.position, "{}() cannot hold another aggregate of the same outer query.",
             call.text);
    }
    return owner.grouping->Add(std::move(aggregate));
  }
  if (clause.grouping == nullptr) {
    FailAt(call.position, sqlstate::kGroupingError, "The aggregate {}() is not allowed in {}.{}",
           call.text, clause.name, clause.name == "WHERE" ? " Use HAVING." : "");
  }
  return clause.grouping->Add(std::move(aggregate));
}

ExpressionPtr BindGroupingCall(const Clause& clause, const ast::Expr& call) {
  const ExpressionList keys = BindExpressions(clause, call.arguments);
  const Scope& owner = OwnerOf(clause, keys);
  const Grouping* grouping = &owner == &clause.scope ? clause.grouping : owner.grouping;
  if (grouping == nullptr) {
    Reject(call.position, "GROUPING is not allowed in {}.",
           &owner == &clause.scope ? clause.name : "this place of the outer query");
  }
  return grouping->GroupingBits(keys);
}

Aggregate BindAggregateCall(const Clause& arguments, const ast::Expr& call) {
  AggregateCall bound{.name = call.text, .distinct = call.clauses && call.clauses->distinct};
  if (call.text == "count" && call.arguments.size() == 1 &&
      IsWholeRow(arguments, call.arguments[0])) {
    BindCountedRow(arguments, call.arguments[0], bound);
  } else {
    bound.arguments = BindArguments(arguments, call);
  }
  bound.takes_object = !bound.arguments.empty() && bound.arguments.back()->type.is_json() &&
                       call.text != "count" && IsWholeRow(arguments, call.arguments.back());
  const bool star = call.clauses && call.clauses->star;
  if (star != (call.text == "count" && call.arguments.empty())) {
    Reject(call.position, "Only count takes a *, and without an argument it needs one: count(*).");
  }
  if (call.clauses) {
    for (const ast::OrderItem& item : call.clauses->order) {
      bound.order_by.push_back(BindExpression(arguments, item.value));
      bound.order.push_back({item.descending, item.nulls_first});
    }
    bound.within_group = call.clauses->within_group;
    if (call.clauses->filter) {
      Clause filter = arguments;
      filter.name = "FILTER";
      const ExpressionPtr written = BindCondition(filter, *call.clauses->filter);
      bound.filter = bound.filter ? MakeAnd({bound.filter, written}) : written;
      Branches way(arguments.binding, Branches::Kind::kFilters);
      for (ExpressionPtr& term : Conjuncts(written)) {
        way.GoOnIf(std::move(term));
      }
      for (const ExpressionPtr& argument : bound.arguments) {
        way.Reach(*argument);
      }
    }
  }
  return BindAggregate(std::move(bound), arguments.binding.expressions);
}

}  // namespace orrery::binder
