#include "engine/expression/number_types.h"
#include "proto/types/decimal.h"

#include <algorithm>

namespace orrery {
namespace {

/// What remains of 38 digits beside these decimals holds any bigint.
constexpr int kMostDecimals = 18;
/// A product of two fractions is held to less, because whole digits add up too.
constexpr int kMostProductDecimals = 14;
/// What a sum needs beyond its terms.
constexpr int kSumDigits = 10;

}  // namespace

Type IntegerResultType(std::span<const ExpressionPtr> arguments) {
  const bool has_bigint = std::ranges::any_of(arguments, [](const ExpressionPtr& argument) {
    return argument->type.is_number() && !StandsForInteger(argument->type);
  });
  return has_bigint ? kBigIntType : kWidenedIntegerType;
}

Type CappedNumeric(int whole_digits, int scale) {
  return Type::Numeric(std::clamp(whole_digits + scale, 1, kMaxNumericDigits), scale);
}

Type NumericFor(int whole_digits, int scale) {
  return scale > kMostDecimals && whole_digits + scale > kMaxNumericDigits
             ? kFloatingDecimalType
             : CappedNumeric(whole_digits, scale);
}

Type ProductType(Type left, Type right) {
  const int digits = left.precision + right.precision;
  const int scale = left.scale + right.scale;
  const bool floats = scale > kMostDecimals ? digits + kSumDigits > kMaxNumericDigits
                                            : scale > kMostProductDecimals && left.scale > 0 &&
                                                  right.scale > 0 && digits > kMaxNumericDigits;
  return floats ? kFloatingDecimalType : CappedNumeric(digits - scale, scale);
}

Type DeliveredType(Type type) {
  if (type.is_array()) {
    return Type::ArrayOf(DeliveredType(type.element()), type.array_form);
  }
  if (type.is_floating_decimal()) {
    return kDoubleType;
  }
  if (type.in_postgres == PostgresType::kBareNumeric) {
    const int room = kMaxNumericDigits - (type.precision - type.scale);
    return Type::Numeric(kMaxNumericDigits,
                         std::clamp<int>(kBareNumericColumnType.scale, type.scale, room));
  }
  if (type.in_postgres == PostgresType::kNarrowerInteger) {
    type.in_postgres = PostgresType::kSame;
  }
  return type;
}

}  // namespace orrery
