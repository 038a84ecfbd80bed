#include "engine/bind/bind_comparison.h"

#include <algorithm>
#include <string>
#include <utility>

#include "engine/bind/as_of.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/name_matching.h"
#include "engine/bind/undated_matches.h"
#include "engine/functions/calls.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// The fields of a row, or the one value.
ExpressionList BindFields(const Clause& clause, const ast::Expr& syntax, std::size_t copies) {
  if (syntax.kind != ast::ExprKind::kRow) {
    return {BindRepeated(clause, syntax, copies)};
  }
  ExpressionList fields;
  for (const ast::Expr& field : syntax.arguments) {
    // An ordering reads each field twice.
    fields.push_back(BindRepeated(clause, field, 2 * copies));
  }
  return fields;
}

void CheckSameWidth(const ExpressionList& left, const ExpressionList& right) {
  if (left.size() != right.size() || left.empty()) {
    Fail(ErrorCode::kInvalidArgument, "Cannot compare a row of {} columns with one of {}.",
         left.size(), right.size());
  }
}

ExpressionPtr CompareRows(const std::string& spelling, const ExpressionList& left,
                          const ExpressionList& right, const ExpressionContext& context) {
  constexpr std::size_t kMostOrderedFields = 32;
  CheckSameWidth(left, right);
  const auto field = [&](std::string_view op, std::size_t index) {
    const ExpressionPtr& first = left[index];
    const ExpressionPtr& second = right[index];
    if (second->type == kNameType && first->kind == ExpressionKind::kConstant &&
        (op == "=" || op == "<>")) {
      return MatchAsName(op, second, {&first, 1}, [&](ExpressionPtr name) {
        return MakeOperator(op, first, std::move(name), context);
      });
    }
    return MatchAsName(op, first, {&second, 1}, [&](ExpressionPtr name) {
      return MakeOperator(op, std::move(name), second, context);
    });
  };
  if (left.size() == 1) {
    return field(spelling, 0);
  }
  if (spelling == "=" || spelling == "<>") {
    ExpressionList terms;
    for (std::size_t index = 0; index < left.size(); ++index) {
      terms.push_back(field(spelling, index));
    }
    return spelling == "=" ? MakeAnd(std::move(terms)) : MakeOr(std::move(terms));
  }
  if (spelling != "<" && spelling != "<=" && spelling != ">" && spelling != ">=") {
    Fail(ErrorCode::kInvalidArgument, "The operator {} cannot take rows.", spelling);
  }
  if (left.size() > kMostOrderedFields) {
    Fail(ErrorCode::kInvalidArgument, "{} compares rows of at most {} columns.", spelling,
         kMostOrderedFields);
  }
  ExpressionPtr result = field(spelling, left.size() - 1);
  for (std::size_t index = left.size() - 1; index-- > 0;) {
    result = MakeOr({field(spelling.substr(0, 1), index), MakeAnd({field("=", index), result})});
  }
  return result;
}

bool TestsEquality(const ast::Expr& syntax) { return syntax.text == "=" || syntax.text == "<>"; }

/// Has a subquery on a versioned dimension give the versions of the time of the key that `test`
/// looks for in it.
void DateSubquery(const Clause& clause, PlanPtr& subquery, const ExpressionPtr& test,
                  std::size_t position) {
  const VisibleNames nothing;
  const Scope scope{&nothing, {&subquery}, {&clause.scope}};
  for (const AsOfJoin& join : FindAsOfJoins(clause.binding, scope, test, position)) {
    AddFilter(subquery, {join.condition});
  }
}

/// `x op ALL (q)` is `NOT ((NOT x op row) ANY (q))`.
ExpressionPtr BindQuantifiedSubquery(const Clause& clause, const ast::Expr& syntax) {
  Binding& binding = clause.binding;
  const ExpressionList left = BindFields(clause, syntax.arguments[0], 1);
  BoundQuery subquery = BindSubquery(binding, clause.scope, *syntax.query);
  ExpressionList right;
  for (const OutputColumn& column : subquery.columns) {
    right.push_back(binding.Read(column.id));
  }
  const bool all = syntax.kind == ast::ExprKind::kAllOf;
  const bool is_not_in = all && syntax.text == "<>";
  ExpressionPtr test = MakeCondition(
      CompareRows(is_not_in ? "=" : syntax.text, left, right, binding.expressions), "ANY or ALL");
  if (TestsEquality(syntax)) {
    NoteMatches(binding, left, right, syntax.position);
  }
  if (all && !is_not_in) {
    test = MakeNot(std::move(test));
  } else {
    DateSubquery(clause, subquery.plan, test, syntax.position);
  }
  const ExpressionPtr any =
      binding.Defer({Deferred::Kind::kAny, syntax.position, std::move(subquery.plan), test,
                     IdentityOf(syntax, left)},
                    kBooleanType);
  return all ? MakeNot(any) : any;
}

bool AreLiterals(std::span<const ast::Expr> items) {
  return std::ranges::all_of(items, [](const ast::Expr& item) {
    const ast::Expr& value = item.kind == ast::ExprKind::kCast ? item.arguments[0] : item;
    return value.kind <= ast::ExprKind::kParameter;
  });
}

}  // namespace

ExpressionPtr BindOperator(const Clause& clause, const ast::Expr& syntax) {
  const ExpressionContext& context = clause.binding.expressions;
  if (syntax.arguments.size() == 1) {
    return MakeOperator(syntax.text, nullptr, BindExpression(clause, syntax.arguments[0]), context);
  }
  const bool is_distinct = syntax.kind == ast::ExprKind::kDistinctFrom;
  const ExpressionList left = BindFields(clause, syntax.arguments[0], is_distinct ? 2 : 1);
  const ExpressionList right = BindFields(clause, syntax.arguments[1], is_distinct ? 2 : 1);
  if (is_distinct || TestsEquality(syntax)) {
    NoteMatches(clause.binding, left, right, syntax.position);
  } else if (syntax.text == "<" || syntax.text == "<=") {
    NoteMatches(clause.binding, left, right, syntax.position, Match::Test::kBelow);
  } else if (syntax.text == ">" || syntax.text == ">=") {
    NoteMatches(clause.binding, left, right, syntax.position, Match::Test::kAbove);
  }
  if (!is_distinct) {
    return CompareRows(syntax.text, left, right, context);
  }
  CheckSameWidth(left, right);
  ExpressionList terms;
  for (std::size_t index = 0; index < left.size(); ++index) {
    terms.push_back(MakeIsDistinctFrom(left[index], right[index], context));
  }
  return MakeOr(std::move(terms));
}

ExpressionPtr BindBetween(const Clause& clause, const ast::Expr& syntax) {
  const ExpressionContext& context = clause.binding.expressions;
  const std::size_t ways = syntax.text.empty() ? 1 : 2;
  const ExpressionList value = BindFields(clause, syntax.arguments[0], 2 * ways);
  const ExpressionList first = BindFields(clause, syntax.arguments[1], ways);
  const ExpressionList second = BindFields(clause, syntax.arguments[2], ways);
  NoteMatches(clause.binding, value, first, syntax.position);
  NoteMatches(clause.binding, value, second, syntax.position);
  const auto between = [&](const ExpressionList& low, const ExpressionList& high) {
    return MakeAnd(
        {CompareRows(">=", value, low, context), CompareRows("<=", value, high, context)});
  };
  return ways == 1 ? between(first, second)
                   : MakeOr({between(first, second), between(second, first)});
}

ExpressionPtr BindQuantified(const Clause& clause, const ast::Expr& syntax) {
  if (syntax.query) {
    return BindQuantifiedSubquery(clause, syntax);
  }
  const ExpressionContext& context = clause.binding.expressions;
  const ast::Expr& operand = syntax.arguments[0];
  const std::span<const ast::Expr> items = std::span(syntax.arguments).subspan(1);
  const bool any = syntax.kind == ast::ExprKind::kAnyOf;
  if (any && syntax.text == "=" && operand.kind != ast::ExprKind::kRow && !items.empty()) {
    const ExpressionPtr value =
        BindRepeated(clause, operand, AreLiterals(items) ? 1 : items.size());
    ExpressionList list = BindExpressions(clause, items);
    for (const ExpressionPtr& item : std::span(list).first(AreLiterals(items) ? 1 : list.size())) {
      NoteMatches(clause.binding, {&value, 1}, {&item, 1}, syntax.position);
    }
    return MatchAsName("=", value, list,
                       [&](ExpressionPtr name) { return MakeIn(std::move(name), list, context); });
  }
  const ExpressionList left = BindFields(clause, operand, items.size());
  ExpressionList terms;
  for (const ast::Expr& item : items) {
    terms.push_back(Locating(item.position, [&] {
      const ExpressionList right = BindFields(clause, item, 1);
      if (TestsEquality(syntax)) {
        NoteMatches(clause.binding, left, right, syntax.position);
      }
      return MakeCondition(CompareRows(syntax.text, left, right, context), "ANY or ALL");
    }));
  }
  return any ? MakeOr(std::move(terms)) : MakeAnd(std::move(terms));
}

}  // namespace orrery::binder
