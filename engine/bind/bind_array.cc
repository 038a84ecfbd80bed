#include "engine/bind/bind_array.h"

#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/name_matching.h"
#include "engine/bind/undated_matches.h"
#include "engine/functions/arrays.h"
#include "engine/functions/calls.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// The order of a query's rows. Its sort is dropped, unless a limit needs it.
std::vector<SortKey> TakeOrder(PlanPtr& plan) {
  const bool has_limit = std::holds_alternative<LimitNode>(plan->node);
  const auto* sort = std::get_if<SortNode>(&(has_limit ? plan->inputs[0] : plan)->node);
  if (sort == nullptr) {
    return {};
  }
  std::vector<SortKey> keys = sort->keys;
  if (!has_limit) {
    plan = std::move(plan->inputs[0]);
  }
  return keys;
}

ExpressionPtr AsSubscript(ExpressionPtr index, std::size_t position) {
  if (!index->untyped && !index->type.is_number()) {
    Reject(position, "The subscript of an array must be an integer, not {}.",
           index->type.ToString());
  }
  return index->type.is_integer() ? index : MakeCast(std::move(index), kIntegerType, {});
}

}  // namespace

ExpressionPtr BindArray(const Clause& clause, const ast::Expr& syntax,
                        std::optional<Type> cast_to) {
  return MakeArray(BindExpressions(clause, syntax.arguments), cast_to, clause.binding.expressions);
}

ExpressionPtr BindArraySubquery(const Clause& clause, const ast::Expr& syntax) {
  Binding& binding = clause.binding;
  BoundQuery subquery = BindSubquery(binding, clause.scope, *syntax.query);
  if (subquery.columns.size() != 1) {
    Reject(syntax.position, "The subquery of ARRAY must have one column, not {}.",
           subquery.columns.size());
  }
  AggregateCall call{"array_agg", {binding.Read(subquery.columns[0].id)}};
  for (const auto& [id, order] : TakeOrder(subquery.plan)) {
    call.order_by.push_back(binding.Read(id));
    call.order.push_back(order);
  }
  Aggregate aggregate = BindAggregate(std::move(call), binding.expressions);
  const Type type = aggregate.type;
  const ColumnId id = binding.columns.Add("array", type);
  PlanPtr plan =
      MakePlan(AggregateNode{{}, {{id, std::move(aggregate)}}}, std::move(subquery.plan));
  const ExpressionPtr array = binding.Defer({Deferred::Kind::kScalar, syntax.position,
                                             std::move(plan), binding.Read(id), IdentityOf(syntax)},
                                            type);
  return MakeCoalesce({array, MakeConstant(Value::Of(type, std::string_view()))},
                      binding.expressions);
}

ExpressionPtr BindSubscripts(const Clause& clause, const ast::Expr& syntax) {
  const ExpressionContext& context = clause.binding.expressions;
  ExpressionList parts = BindExpressions(clause, syntax.arguments);
  ExpressionPtr value = parts[0];
  const bool is_slice = syntax.kind == ast::ExprKind::kSlice;
  if (value->untyped || (!value->type.is_array() && (is_slice || value->type != kJsonbType))) {
    Reject(syntax.position, "A value of type {} cannot be {}.",
           value->untyped ? "unknown" : value->type.ToString(),
           is_slice ? "sliced" : "subscripted");
  }
  if (!value->type.is_array()) {
    for (const ExpressionPtr& key : std::span(parts).subspan(1)) {
      value = MakeCall("[]", {std::move(value), key}, context);
    }
    return value;
  }
  if (!is_slice && parts.size() > 2) {
    Refuse(syntax.position, "A second subscript of an array", "Arrays have one dimension.");
  }
  for (ExpressionPtr& index : std::span(parts).subspan(1)) {
    index = AsSubscript(std::move(index), syntax.position);
  }
  return MakeCall(is_slice ? "[:]" : "[]", std::move(parts), context);
}

ExpressionPtr BindElementAssignment(const Clause& clause, const ExpressionPtr& array,
                                    const ast::Assignment& assignment) {
  const std::size_t position = assignment.column.position;
  if (array->type != kJsonbType && !array->type.is_array()) {
    Refuse(position, "Setting a part of a column that is neither an array nor jsonb",
           "Set the whole column.");
  }
  if (array->type.is_array() && assignment.subscripts.size() > 1) {
    Refuse(position, "A second subscript of an array", "Arrays have one dimension.");
  }
  return Locating(position, [&] {
    ExpressionList arguments = {array, BindExpression(clause, assignment.value)};
    for (const ExpressionPtr& subscript : BindExpressions(clause, assignment.subscripts)) {
      arguments.push_back(array->type.is_array() ? AsSubscript(subscript, position) : subscript);
    }
    return MakeCall("[]=", std::move(arguments), clause.binding.expressions);
  });
}

ExpressionPtr BindQuantifiedArray(const Clause& clause, const ast::Expr& syntax) {
  const ExpressionPtr value = BindExpression(clause, syntax.arguments[0]);
  const ExpressionPtr array = BindExpression(clause, syntax.arguments[1]);
  if (syntax.text == "=" || syntax.text == "<>") {
    NoteMatches(clause.binding, {&value, 1}, {&array, 1}, syntax.position);
  }
  const Quantifier quantifier =
      syntax.kind == ast::ExprKind::kAnyElement ? Quantifier::kAny : Quantifier::kAll;
  return MatchAsName(syntax.text, value, {&array, 1}, [&](ExpressionPtr name) {
    return MakeQuantified(syntax.text, quantifier, std::move(name), array,
                          clause.binding.expressions);
  });
}

}  // namespace orrery::binder
