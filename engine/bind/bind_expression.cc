#include "engine/bind/bind_expression.h"

#include <algorithm>
#include <utility>

#include "engine/bind/bind_array.h"
#include "engine/bind/bind_call.h"
#include "engine/bind/bind_comparison.h"
#include "engine/bind/bind_enum.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/branches.h"
#include "engine/bind/records.h"
#include "engine/bind/subqueries.h"
#include "engine/bind/try_cast.h"
#include "engine/expression/analysis.h"
#include "engine/expression/evaluator.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/sql_limits.h"
#include "proto/types/interval.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

ExpressionPtr BindParameter(const Binding& binding, const ast::Expr& syntax) {
  const std::vector<Value>& values = binding.context.parameters;
  if (!binding.parameter_types.empty()) {
    // A NULL that is not text declares the type.
    const auto& type = binding.parameter_types[syntax.number - 1];
    if (syntax.number > values.size() || values[syntax.number - 1].type() == kTextType) {
      return MakeUntypedParameter(type);
    }
    *type = values[syntax.number - 1].type();
  }
  if (syntax.number > values.size()) {
    Reject(syntax.position, "Parameter ${} has no value: the request gives {}.", syntax.number,
           values.size());
  }
  const Value& value = values[syntax.number - 1];
  if (value.type() == kTextArrayType) {
    return MakeUntypedList(value);
  }
  if (value.type().id != TypeId::kText && value.type() != kJsonType) {
    return MakeConstant(value);
  }
  Expression literal =
      *(value.is_null() ? MakeUntypedNull() : MakeUntypedLiteral(value.As<std::string_view>()));
  if (value.type().unlimited() != kTextType) {
    // It keeps its type unless its place wants another.
    literal.inferred_type = std::make_shared<std::optional<Type>>(value.type());
  }
  return std::make_shared<const Expression>(std::move(literal));
}

/// `INTERVAL '3' MONTH`: the unit is that of a bare number, and smaller fields are dropped.
ExpressionPtr BindIntervalLiteral(const ast::Expr& cast) {
  const ast::Expr& literal = cast.arguments[0];
  const std::string& unit = cast.text;
  if (literal.kind != ast::ExprKind::kString) {
    Refuse(cast.position, "A cast to an interval with a unit", "Multiply by INTERVAL '1 day'.");
  }
  std::optional<Interval> interval = ParseInterval(literal.text, unit);
  if (!interval) {
    FailAt(literal.position, sqlstate::kInvalidDatetime, "\"{}\" is not a valid interval.",
           literal.text);
  }
  if (unit == "minute" || unit == "hour") {
    interval->micros -= interval->micros % ((unit == "hour" ? 3600 : 60) * kMicrosPerSecond);
  } else if (unit != "second") {
    interval->micros = 0;
    interval->days = unit == "day" ? interval->days : 0;
    interval->months -= unit == "year" ? interval->months % 12 : 0;
  }
  return MakeConstant(Value::Of(kIntervalType, interval->Pack()));
}

std::string CastName(const ast::Expr& cast) {
  if (!cast.names.empty()) {
    return cast.names.back().text;
  }
  Type type = cast.type.first_subscript() == 0 ? cast.type : cast.type.element().unlimited();
  type.precision = 0;
  return type == kInternalCharType ? "char" : type.ToString();
}

ExpressionList BindTerms(const Clause& clause, const ast::Expr& syntax, std::string_view keyword) {
  ExpressionList terms;
  for (const ast::Expr& term : syntax.arguments) {
    terms.push_back(Locating(term.position,
                             [&] { return MakeCondition(BindExpression(clause, term), keyword); }));
  }
  return terms;
}

ExpressionPtr BindAndOr(const Clause& clause, const ast::Expr& syntax) {
  const bool is_or = syntax.kind == ast::ExprKind::kOr;
  ExpressionList terms = BindTerms(clause, syntax, is_or ? "OR" : "AND");
  Branches way(clause.binding, is_or ? Branches::Kind::kAlternatives : Branches::Kind::kFilters);
  for (const ExpressionPtr& term : terms) {
    way.Reach(*term);
    way.StopIf(term, is_or);
  }
  return is_or ? MakeOr(std::move(terms)) : MakeAnd(std::move(terms));
}

ExpressionPtr BindCase(Clause clause, const ast::Expr& syntax) {
  if (std::exchange(clause.sets, nullptr) != nullptr) {
    clause.name = "CASE";
  }
  Binding& binding = clause.binding;
  std::span<const ast::Expr> parts = syntax.arguments;
  ExpressionPtr operand;
  if (syntax.kind == ast::ExprKind::kSimpleCase) {
    operand = BindRepeated(clause, parts[0], parts.size() / 2 - 1);
    parts = parts.subspan(1);
  }
  std::vector<CaseBranch> branches;
  for (; parts.size() > 1; parts = parts.subspan(2)) {
    ExpressionPtr condition = Locating(parts[0].position, [&] {
      ExpressionPtr when = BindExpression(clause, parts[0]);
      return operand ? MakeCompare(CompareOp::kEqual, operand, std::move(when), binding.expressions)
                     : MakeCondition(std::move(when), "WHEN");
    });
    branches.push_back({std::move(condition), BindExpression(clause, parts[1])});
  }
  ExpressionPtr otherwise = BindExpression(clause, parts[0]);
  Branches way(binding, Branches::Kind::kChoices);
  for (const auto& [condition, result] : branches) {
    way.Reach(*condition);
    way.Reach(*result, condition);
    way.StopIf(condition, true);
  }
  way.Reach(*otherwise);
  return MakeCase(std::move(branches), std::move(otherwise), binding.expressions);
}

ExpressionPtr BindScalarSubquery(const Clause& clause, const ast::Expr& syntax) {
  BoundQuery subquery = BindSubquery(clause.binding, clause.scope, *syntax.query);
  if (syntax.kind == ast::ExprKind::kExists) {
    return clause.binding.Defer({Deferred::Kind::kExists, syntax.position, std::move(subquery.plan),
                                 nullptr, IdentityOf(syntax)},
                                kBooleanType);
  }
  if (subquery.columns.size() != 1) {
    FailAt(syntax.position, sqlstate::kSyntaxError,
           "A subquery that stands for a value must have one column, not {}.",
           subquery.columns.size());
  }
  const ExpressionPtr value = clause.binding.Read(subquery.columns[0].id);
  return clause.binding.Defer({Deferred::Kind::kScalar, syntax.position, std::move(subquery.plan),
                               value, IdentityOf(syntax)},
                              value->type);
}

ExpressionPtr BindTruthTest(const Clause& clause, const ast::Expr& syntax) {
  ExpressionPtr argument = BindTerms(clause, syntax, "IS")[0];
  return syntax.text == "unknown" ? MakeIsNull(std::move(argument))
                                  : MakeIsTruth(std::move(argument), syntax.text == "true");
}

ExpressionPtr BindByKind(const Clause& clause, const ast::Expr& syntax) {
  using Kind = ast::ExprKind;
  Binding& binding = clause.binding;
  switch (syntax.kind) {
    case Kind::kNull:
      return MakeUntypedNull();
    case Kind::kBoolean:
      return MakeConstant(Value::Boolean(syntax.text == "true"));
    case Kind::kNumber:
      return MakeNumberLiteral(syntax.text);
    case Kind::kString:
      return MakeUntypedLiteral(syntax.text);
    case Kind::kParameter:
      return BindParameter(binding, syntax);
    case Kind::kColumn:
      return ResolveColumn(binding, clause.scope, syntax.names).value;
    case Kind::kOperator:
    case Kind::kDistinctFrom:
      return BindOperator(clause, syntax);
    case Kind::kAnd:
    case Kind::kOr:
      return BindAndOr(clause, syntax);
    case Kind::kNot:
      return MakeNot(BindTerms(clause, syntax, "NOT")[0]);
    case Kind::kIsNull:
      return MakeIsNull(BindExpression(clause, syntax.arguments[0]));
    case Kind::kIsTruth:
      return BindTruthTest(clause, syntax);
    case Kind::kBetween:
      return BindBetween(clause, syntax);
    case Kind::kAnyOf:
    case Kind::kAllOf:
      return BindQuantified(clause, syntax);
    case Kind::kAnyElement:
    case Kind::kAllElements:
      return BindQuantifiedArray(clause, syntax);
    case Kind::kArray:
      return syntax.query ? BindArraySubquery(clause, syntax)
                          : BindArray(clause, syntax, std::nullopt);
    case Kind::kSubscript:
    case Kind::kSlice:
      return BindSubscripts(clause, syntax);
    case Kind::kField:
      return FieldOf(binding, BindExpression(clause, syntax.arguments[0]),
                     {syntax.text, syntax.position})
          .value;
    case Kind::kCase:
    case Kind::kSimpleCase:
      return BindCase(clause, syntax);
    case Kind::kCast:
      if (const ast::Expr& array = syntax.arguments[0];
          syntax.type.is_array() && array.kind == Kind::kArray && !array.query) {
        return BindArray(clause, array, BindType(binding, syntax.type, syntax.names));
      }
      return syntax.text.empty() ? MakeWrittenCast(BindExpression(clause, syntax.arguments[0]),
                                                   BindType(binding, syntax.type, syntax.names),
                                                   binding.expressions)
                                 : BindIntervalLiteral(syntax);
    case Kind::kTryCast:
      return BindTryCast(clause, syntax);
    case Kind::kCall:
      return BindCall(clause, syntax);
    case Kind::kSubquery:
    case Kind::kExists:
      return BindScalarSubquery(clause, syntax);
    case Kind::kGrouping:
      return BindGroupingCall(clause, syntax);
    case Kind::kStar:
      Reject(syntax.position, "A * can only stand alone in a SELECT list, or in count(*).");
    case Kind::kDefault:
      Reject(syntax.position, "DEFAULT can only be a whole value of INSERT or UPDATE.");
    case Kind::kRow:
    case Kind::kRollup:
    case Kind::kCube:
    case Kind::kGroupingSets:
      break;
  }
  Refuse(syntax.position, "A row value outside a comparison or IN");
}

}  // namespace

ExpressionPtr BindExpression(const Clause& clause, const ast::Expr& syntax) {
  Binding& binding = clause.binding;
  const NestingLevel level(binding.expression_depth, kMaxNesting, "Expressions", syntax.position);
  binding.CountTerms(1, syntax.position);
  return Locating(syntax.position, [&] { return BindByKind(clause, syntax); });
}

ExpressionList BindExpressions(const Clause& clause, std::span<const ast::Expr> syntax) {
  ExpressionList expressions;
  expressions.reserve(syntax.size());
  for (const ast::Expr& item : syntax) {
    expressions.push_back(BindExpression(clause, item));
  }
  return expressions;
}

ExpressionPtr BindCondition(const Clause& clause, const ast::Expr& syntax) {
  return Locating(syntax.position,
                  [&] { return MakeCondition(BindExpression(clause, syntax), clause.name); });
}

ExpressionPtr BindRepeated(const Clause& clause, const ast::Expr& syntax, std::size_t copies) {
  Binding& binding = clause.binding;
  const std::size_t terms_before = binding.term_count;
  ExpressionPtr operand = BindExpression(clause, syntax);
  if (copies < 2) {
    return operand;
  }
  if (IsVolatile(*operand)) {
    return binding.Defer({Deferred::Kind::kOnce, syntax.position, nullptr, operand}, operand->type);
  }
  if (!operand->arguments.empty()) {
    binding.CountTerms((binding.term_count - terms_before) * (copies - 1), syntax.position);
  }
  return operand;
}

ExpressionList IdentityOf(const ast::Expr& subquery, ExpressionList compared) {
  compared.push_back(MakeConstant(Value::Text(
      fmt::format("{} {} {}", static_cast<int>(subquery.kind), subquery.text, subquery.number))));
  return compared;
}

ExpressionPtr BindRowless(Binding& binding, const Environment& environment, const ast::Expr& syntax,
                          std::string_view clause_name) {
  const VisibleNames nothing;
  const Scope scope{&nothing, {}, environment};
  ExpressionPtr expression = BindExpression({binding, scope, clause_name}, syntax);
  if (!ColumnsOf(*expression).empty()) {
    Refuse(syntax.position, fmt::format("A column or subquery in {}", clause_name),
           "Give a constant or a parameter.");
  }
  return expression;
}

Value ValueOf(const ExpressionPtr& expression, std::size_t position) {
  if (expression->kind == ExpressionKind::kConstant) {
    return expression->constant;
  }
  return Locating(position, [&] {
    return Evaluator(expression, {}).Evaluate(Batch{.row_count = 1}).ValueAt(0);
  });
}

std::string DefaultLabel(const ast::Expr& syntax) {
  using Kind = ast::ExprKind;
  const auto of_part_or = [](const ast::Expr& part, const std::string& fallback) {
    std::string label = DefaultLabel(part);
    return label == "?column?" ? fallback : label;
  };
  switch (syntax.kind) {
    case Kind::kColumn:
      return syntax.names.back().text;
    case Kind::kCall:
    case Kind::kField:
      return syntax.text;
    case Kind::kCast:
    case Kind::kTryCast:
      return of_part_or(syntax.arguments[0], CastName(syntax));
    case Kind::kCase:
    case Kind::kSimpleCase:
      return of_part_or(syntax.arguments.back(), "case");
    case Kind::kArray:
      return "array";
    case Kind::kSubscript:
    case Kind::kSlice:
      return DefaultLabel(syntax.arguments[0]);
    case Kind::kExists:
      return "exists";
    case Kind::kGrouping:
      return "grouping";
    case Kind::kSubquery:
      if (const auto* select = std::get_if<ast::Select>(&syntax.query->body)) {
        const ast::SelectItem& item = select->items[0];
        return item.alias ? item.alias->text : DefaultLabel(item.value);
      }
      return "?column?";
    default:
      return "?column?";
  }
}

}  // namespace orrery::binder
