#include "engine/expression/coercion.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "engine/expression/cast_kernel.h"
#include "engine/expression/folding.h"
#include "engine/expression/number_types.h"
#include "proto/types/array_text.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

/// Within numbers, times and strings, a type converts to any of higher rank.
int Rank(TypeId id) {
  switch (id) {
    case TypeId::kInteger:
    case TypeId::kTimestamp:
    case TypeId::kText:
      return 1;
    case TypeId::kBigInt:
    case TypeId::kTimestampTz:
      return 2;
    case TypeId::kNumeric:
      return 3;
    case TypeId::kReal:
      return 4;
    case TypeId::kDouble:
      return 5;
    default:
      return 0;
  }
}

bool SameFamily(Type left, Type right) {
  if (left.is_array() && right.is_array()) {
    return SameFamily(left.element(), right.element());
  }
  const auto is_numbered = [](Type type) { return type.is_number() || type.is_object_name(); };
  return (left.id == right.id && left.labels == right.labels) ||
         (is_numbered(left) && is_numbered(right)) || (left.is_time() && right.is_time()) ||
         (left.is_string() && right.is_string());
}

/// The type that a quoted literal takes beside a numeric.
Type LiteralNumericType(const Expression& literal, Type beside) {
  const auto number = ParseExactNumber(literal.constant.As<std::string_view>());
  if (!number) {
    return kFloatingDecimalType;
  }
  return beside == kWidenedBigIntType && number->type().scale == 0 ? beside : number->type();
}

Type CommonNumeric(std::span<const ExpressionPtr> expressions, Type first_numeric) {
  int whole_digits = 0;
  int scale = 0;
  bool all_integers = true;
  bool any_bare = false;
  for (const ExpressionPtr& expression : expressions) {
    if (expression->untyped && expression->constant.is_null()) {
      continue;
    }
    const Type type = expression->untyped ? LiteralNumericType(*expression, first_numeric)
                                          : NumericTypeOf(*expression);
    if (type.is_floating_decimal()) {
      return type;
    }
    whole_digits = std::max(whole_digits, type.precision - type.scale);
    scale = std::max<int>(scale, type.scale);
    all_integers &= expression->type.is_integer() || type == kWidenedBigIntType;
    any_bare |= type.in_postgres == PostgresType::kBareNumeric;
  }
  Type common = all_integers ? kWidenedBigIntType : NumericFor(whole_digits, scale);
  if (any_bare && common.is_exact_number()) {
    common.in_postgres = PostgresType::kBareNumeric;
  }
  return common;
}

std::string TypeName(const Expression& expression) {
  if (expression.untyped) {
    return "unknown";
  }
  Type type = expression.type.unlimited();
  type.precision = 0;
  return type.ToString();
}

/// What stands for the elements of an array, or of a quoted one, in the search for a common type.
ExpressionList ElementSamples(const Expression& array) {
  if (!array.untyped) {
    return {MakeColumn(ColumnId{}, array.type.element())};
  }
  ExpressionList samples;
  if (array.constant.is_null()) {
    return samples;
  }
  // Only a number's digits can matter, so one element of each size is enough.
  std::set<std::pair<int, int>> sizes;
  VisitArrayText(array.constant.As<std::string_view>(), [&](std::optional<std::string_view> text) {
    const Type type = text ? ParseExactNumber(*text).value_or(Value()).type() : Type();
    if (text && sizes.emplace(type.precision, type.scale).second) {
      samples.push_back(MakeUntypedLiteral(*text));
    }
  });
  return samples;
}

Type CommonArray(std::span<const ExpressionPtr> arrays) {
  ExpressionList samples;
  for (const ExpressionPtr& array : arrays) {
    std::ranges::move(ElementSamples(*array), std::back_inserter(samples));
  }
  return Type::ArrayOf(*FindCommonType(samples));
}

/// The type that all have, apart from quoted literals.
std::optional<Type> OnlyType(std::span<const ExpressionPtr> expressions) {
  std::optional<Type> only;
  for (const ExpressionPtr& expression : expressions) {
    if (!expression->untyped &&
        std::exchange(only, expression->type).value_or(expression->type) != expression->type) {
      return std::nullopt;
    }
  }
  return only;
}

/// A regclass or one of its kin wins over integers and a later oid. Otherwise it is its oid.
std::optional<Type> CommonWithObjectNames(std::span<const ExpressionPtr> expressions) {
  const Type first = (*std::ranges::find_if(expressions, [](const ExpressionPtr& expression) {
                       return expression->type.is_object_name() || expression->type == kOidType;
                     }))->type;
  if (first != kOidType && std::ranges::all_of(expressions, [&](const ExpressionPtr& expression) {
        return expression->untyped || expression->type == first || expression->type.is_integer();
      })) {
    return first;
  }
  ExpressionList numbers;
  for (const ExpressionPtr& expression : expressions) {
    numbers.push_back(expression->type.is_object_name() ? MakeColumn(ColumnId{}, kOidType)
                                                        : expression);
  }
  return FindCommonType(numbers);
}

/// Requires: one is a bigint or an oid, and none is a wider number.
Type CommonBigInt(std::span<const ExpressionPtr> expressions) {
  const auto has = [&](Type type) {
    return std::ranges::any_of(expressions, [&](const auto& one) { return one->type == type; });
  };
  return has(kOidType) && !has(kBigIntType) ? kOidType : IntegerResultType(expressions);
}

}  // namespace

int DigitsOf(Int128 units) {
  int digits = 1;
  while (digits < kMaxNumericDigits && !FitsDigits(units, digits)) {
    ++digits;
  }
  return digits;
}

Value ExactValue(Type type, Int128 units) {
  return type.physical() == Physical::kInt128 ? Value::Of(type, units)
                                              : Value::Of(type, static_cast<std::int64_t>(units));
}

Type NumericTypeOf(const Expression& expression) {
  if (expression.type.id == TypeId::kNumeric) {
    return expression.type;
  }
  const bool known = expression.kind == ExpressionKind::kConstant && !expression.constant.is_null();
  return Type::Numeric(
      DigitsOf(known ? expression.constant.As<std::int64_t>() : RangeOf(expression.type).max), 0);
}

ExpressionPtr TypedLike(ExpressionPtr expression, Type type, const ExpressionContext& context) {
  if (!expression->untyped) {
    return expression;
  }
  if (type.id == TypeId::kNumeric && !expression->constant.is_null()) {
    type = LiteralNumericType(*expression, type);
  }
  if (type.is_array() && type.element_id == TypeId::kNumeric) {
    type = CommonArray(std::array{MakeColumn(ColumnId{}, type), expression});
  }
  return MakeCast(std::move(expression), type.unlimited(), context);
}

ExpressionPtr SettleType(ExpressionPtr expression) {
  Type type = expression->list.empty() ? kTextType : kTextArrayType;
  if (expression->inferred_type) {
    type = expression->inferred_type->value_or(type);
  }
  return TypedLike(std::move(expression), type, {});
}

std::optional<Type> FindCommonType(std::span<const ExpressionPtr> expressions) {
  std::optional<Type> common;
  bool has_literal = false;
  for (const ExpressionPtr& expression : expressions) {
    const Type type = expression->type;
    if (expression->untyped) {
      has_literal = has_literal || !expression->constant.is_null();
    } else if (type.is_object_name()) {
      return CommonWithObjectNames(expressions);
    } else if (common && !SameFamily(*common, type)) {
      return std::nullopt;
    } else if (!common || Rank(type.id) > Rank(common->id)) {
      common = common ? type.unlimited() : type;
    } else if (type.is_string() && type != *common) {
      common = common->unlimited().ordinary();
    } else if (type.max_length != common->max_length) {
      common = common->unlimited();
    }
  }
  if (!common) {
    return kTextType;
  }
  if (common->is_array()) {
    return common->first_subscript() == 0 && OnlyType(expressions) ? *common
                                                                   : CommonArray(expressions);
  }
  if (has_literal || !common->is_string()) {
    common = common->unlimited();
  }
  if (common->id == TypeId::kBigInt) {
    return CommonBigInt(expressions);
  }
  return common->id == TypeId::kNumeric ? CommonNumeric(expressions, *common) : common;
}

Type CommonType(std::span<const ExpressionPtr> expressions, std::string_view construct) {
  if (const std::optional<Type> common = FindCommonType(expressions)) {
    return *common;
  }
  const auto typed = [](const ExpressionPtr& expression) { return !expression->untyped; };
  const Expression& first = **std::ranges::find_if(expressions, typed);
  const Expression& other = **std::ranges::find_if(expressions, [&](const ExpressionPtr& next) {
    return typed(next) && !SameFamily(first.type, next->type);
  });
  Fail(sqlstate::kTypeMismatch, "{} types {} and {} cannot be matched. Add a cast.", construct,
       TypeName(first), TypeName(other));
}

Type Unify(ExpressionList& expressions, std::string_view construct,
           const ExpressionContext& context) {
  const Type type = CommonType(expressions, construct);
  for (ExpressionPtr& expression : expressions) {
    expression = MakeCast(std::move(expression), type, context);
  }
  return type;
}

ExpressionPtr Promote(ExpressionPtr expression, Type type, const ExpressionContext& context) {
  const Type from = expression->type;
  const bool same_values =
      from.physical() == type.physical() && from.scale == type.scale &&
      from.is_floating_decimal() == type.is_floating_decimal() &&
      (from.id == type.id || (from.is_number() && type.is_number() && AlwaysConverts(from, type)));
  const bool stays = same_values && !expression->untyped &&
                     (!type.is_array() || from.unlimited() == type.unlimited());
  return stays ? std::move(expression) : MakeCast(std::move(expression), type, context);
}

std::string TypeNames(std::span<const ExpressionPtr> expressions) {
  std::string names;
  for (const ExpressionPtr& expression : expressions) {
    names += (names.empty() ? "" : ", ") + TypeName(*expression);
  }
  return names;
}

void FailNoOperator(std::string_view spelling, std::span<const ExpressionPtr> operands) {
  Fail(sqlstate::kNoSuchSignature, "The operator {}{} {} does not exist. Add a cast.",
       operands.size() == 2 ? TypeName(*operands.front()) + " " : "", spelling,
       TypeName(*operands.back()));
}

}  // namespace orrery
