#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "engine/expression/cast_kernel.h"
#include "engine/expression/coercion.h"
#include "engine/expression/compare_kernel.h"
#include "engine/expression/folding.h"
#include "engine/expression/json_comparison.h"
#include "engine/expression/number_types.h"
#include "engine/expression/operator_names.h"
#include "engine/expression/range_solver.h"
#include "engine/expression/row_kernel.h"
#include "proto/types/decimal.h"

namespace orrery {
namespace {

/// Types the two sides after each other, and returns the type in which they are compared.
Type ComparedAs(std::string_view spelling, ExpressionPtr& left, ExpressionPtr& right,
                const ExpressionContext& context) {
  left = TypedLike(std::move(left), right->type, context);
  right = TypedLike(std::move(right), left->type, context);
  const std::optional<Type> common = FindCommonType(std::array{left, right});
  if (!common) {
    FailNoOperator(spelling, std::array{left, right});
  }
  if (common->is_object_name() && left->type != right->type) {
    return kOidType;
  }
  if (common->is_floating_decimal() && left->type.is_exact_number() &&
      right->type.is_exact_number()) {
    return Type::Numeric(kMaxNumericDigits, std::max(left->type.scale, right->type.scale));
  }
  // As in PostgreSQL, a varchar beside a char(n) loses its trailing spaces too.
  const auto is_padded = [](Type one, Type other) {
    return one.id == TypeId::kChar && other.max_length != 0;
  };
  if (is_padded(left->type, right->type) || is_padded(right->type, left->type)) {
    return kCharType;
  }
  return common->id == TypeId::kReal && left->type != right->type ? kDoubleType
                                                                  : ComparedType(*common);
}

Column RescaleOrSaturate(const Call& call) {
  const int scale = call.arguments[0].type().scale;
  return MapRows<Int128>(call, [&](Int128 units) {
    const Int128 beyond = kPowersOfTen[kMaxNumericDigits];
    return Rescale(units, scale, call.type.scale).value_or(units < 0 ? -beyond : beyond);
  });
}

/// Promotes one side of a comparison. A number too large for the other side's scale becomes one
/// that lies beyond all of that side's values, so no comparison overflows.
ExpressionPtr Comparable(ExpressionPtr side, Type common, const ExpressionContext& context) {
  if (common.precision == kMaxNumericDigits && side->type.is_exact_number() &&
      !AlwaysConverts(side->type, common)) {
    return FoldCall({.name = "cast", .kernel = RescaleOrSaturate, .dependence = {.rising = true}},
                    {std::move(side)}, common);
  }
  return Promote(std::move(side), common, context);
}

/// The constant as a value of `type`, if that loses nothing.
ExpressionPtr Exactly(const ExpressionPtr& constant, Type type, const ExpressionContext& context) {
  const ExpressionPtr converted = MakeCast(constant, type, context);
  const ExpressionPtr back = MakeCast(converted, constant->type, context);
  return IsConstant(back) && back->constant == constant->constant ? converted : nullptr;
}

/// Whether no two values of `from` become one value of `to`, and no value of `to` has two names.
bool ConvertsOneToOne(Type from, Type to, const ExpressionContext& context) {
  if (from.is_time()) {
    return to.is_time() && (context.zone == absl::UTCTimeZone() ||
                            (from.id == TypeId::kTimestampTz) == (to.id == TypeId::kTimestampTz));
  }
  return (from.is_exact_number() && to.is_exact_number()) || (from.is_float() && to.is_float());
}

/// A comparison with a constant that lies beyond its type, as one with the type's greatest value.
/// It is still NULL for NULL. Null for other comparisons.
ExpressionPtr CompareBeyondRange(CompareOp op, const ExpressionPtr& number,
                                 const ExpressionPtr& constant) {
  if (!number->type.is_exact_number() || !constant->type.is_exact_number() ||
      IsConstant(MakeCast(constant, number->type, {}))) {
    return nullptr;
  }
  const bool positive = Compare(constant->constant, ExactValue(constant->type, 0)) > 0;
  const bool holds = FoldCompare(op, MakeConstant(Value::BigInt(0)),
                                 MakeConstant(Value::BigInt(positive ? 1 : -1)))
                         ->constant == Value::Boolean(true);
  return FoldCompare(holds ? CompareOp::kLessEqual : CompareOp::kGreater, number,
                     MakeConstant(ExactValue(number->type, RangeOf(number->type).max)));
}

Column Differs(const Call& call) {
  const Operand& left = call.arguments[0];
  const Operand& right = call.arguments[1];
  Truths truths = CompareRows(CompareOp::kNotEqual, left, right, call.rows);
  for (std::size_t row = 0; row < call.rows; ++row) {
    if (truths[row] == kUnknown) {
      truths[row] = left.IsNull(row) == right.IsNull(row) ? kFalse : kTrue;
    }
  }
  return BooleansOf(truths);
}

/// Requires: at least one constant, all of type `common` and none NULL.
ExpressionPtr MakeInList(ExpressionPtr argument, const ExpressionList& constants, Type common,
                         const ExpressionContext& context) {
  std::vector<Value> list;
  if (ConvertsOneToOne(argument->type, common, context)) {
    for (const ExpressionPtr& constant : constants) {
      if (const ExpressionPtr exact = Exactly(constant, argument->type, context)) {
        list.push_back(exact->constant);
      }
    }
  }
  if (list.empty()) {
    argument = Comparable(std::move(argument), common, context);
    for (const ExpressionPtr& constant : constants) {
      list.push_back(constant->constant);
    }
  }
  std::ranges::sort(list, [](const Value& a, const Value& b) { return Compare(a, b) < 0; });
  list.erase(std::unique(list.begin(), list.end()), list.end());
  return Fold({.kind = ExpressionKind::kInList,
               .type = kBooleanType,
               .arguments = {std::move(argument)},
               .list = std::move(list)});
}

}  // namespace

ExpressionPtr MakeCompare(CompareOp op, ExpressionPtr left, ExpressionPtr right,
                          const ExpressionContext& context) {
  const Type common = ComparedAs(Spelling(op), left, right, context);
  if (IsConstant(left) && !IsConstant(right)) {
    std::swap(left, right);
    op = Mirrored(op);
  }
  if (IsConstant(right) && ConvertsOneToOne(left->type, right->type, context)) {
    if (ExpressionPtr exact = Exactly(right, left->type, context)) {
      return FoldCompare(op, std::move(left), std::move(exact));
    }
    if (ExpressionPtr decided = CompareBeyondRange(op, left, right)) {
      return decided;
    }
  }
  const ExpressionPtr comparison =
      FoldCompare(op, Comparable(left, common, context), Comparable(right, common, context));
  return comparison->kind == ExpressionKind::kCompare ? SolveFor(comparison, left) : comparison;
}

ExpressionPtr MakeIsDistinctFrom(ExpressionPtr left, ExpressionPtr right,
                                 const ExpressionContext& context) {
  const Type common = ComparedAs("IS DISTINCT FROM", left, right, context);
  if (IsNullConstant(left) || IsNullConstant(right)) {
    return MakeNot(MakeIsNull(IsNullConstant(left) ? right : left));
  }
  return FoldCall({.name = "IS DISTINCT FROM", .kernel = Differs, .strict = false},
                  {Comparable(left, common, context), Comparable(right, common, context)},
                  kBooleanType);
}

ExpressionPtr MakeIn(ExpressionPtr argument, ExpressionList items,
                     const ExpressionContext& context) {
  // As in PostgreSQL, two or more constants share one type with the argument.
  ExpressionList listed;
  std::ranges::copy_if(items, std::back_inserter(listed), IsConstant);
  listed.push_back(argument);
  const std::optional<Type> common = FindCommonType(listed);
  listed.pop_back();
  ExpressionList terms;
  if (listed.size() > 1 && common && !ComparedType(*common).has_synonyms()) {
    argument = TypedLike(std::move(argument), *common, context);
    std::erase_if(items, IsConstant);
    ExpressionList constants;
    for (const ExpressionPtr& item : listed) {
      ExpressionPtr cast = MakeCast(item, *common, context);
      if (IsConstant(cast) && !IsNullConstant(cast)) {
        constants.push_back(std::move(cast));
      } else {
        items.push_back(IsConstant(cast) ? cast : item);
      }
    }
    if (!constants.empty()) {
      terms.push_back(MakeInList(argument, constants, *common, context));
    }
  }
  for (ExpressionPtr& item : items) {
    terms.push_back(MakeCompare(CompareOp::kEqual, argument, std::move(item), context));
  }
  return MakeOr(std::move(terms));
}

}  // namespace orrery
