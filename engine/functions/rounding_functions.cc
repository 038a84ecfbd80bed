// round, trunc, floor, ceil and div.

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/expression/arithmetic_kernel.h"
#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/expression/number_types.h"
#include "engine/functions/registry.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/floating_decimal.h"

namespace orrery {
namespace {

using Context = const ExpressionContext&;
using Integer = std::int64_t;

enum class Rounding { kNearest, kTowardZero, kDown, kUp };

Int128 Divide(Int128 units, Int128 divisor, Rounding rounding) {
  switch (rounding) {
    case Rounding::kNearest:
      return DivideRounded(units, divisor);
    case Rounding::kTowardZero:
      return units / divisor;
    case Rounding::kDown:
      return FloorDivide(units, divisor);
    case Rounding::kUp:
      break;
  }
  return -FloorDivide(-units, divisor);
}

/// A half goes to the even number. The library's functions are calls, which are not vectorised.
template <Rounding kRounding>
Column WholeDoubles(const Call& call) {
  return MapValues<double>(call, [](double x) {
    constexpr double kFirstWithoutFraction = 0x1p52;
    const double size = std::abs(x);
    const double shift = size < kFirstWithoutFraction ? kFirstWithoutFraction : 0;
    double whole = (size + shift) - shift;
    if constexpr (kRounding == Rounding::kTowardZero) {
      whole -= whole > size ? 1.0 : 0.0;
    } else if constexpr (kRounding != Rounding::kNearest) {
      constexpr double kStep = kRounding == Rounding::kUp ? 1 : -1;
      whole = std::copysign(whole, x);
      whole += whole * kStep < x * kStep ? kStep : 0.0;
    }
    return std::copysign(whole, x);
  });
}

Int128 FitResult(std::optional<Int128> units, Type type) {
  if (!units || !FitsDigits(*units, type.precision)) {
    FailOverflow(type);
  }
  return *units;
}

Int128 RoundUnits(Int128 units, int scale, Integer decimals, Rounding rounding, Type type) {
  const int kept = static_cast<int>(std::clamp<Integer>(decimals, -100, scale));
  if (scale - kept > kMaxNumericDigits) {
    return 0;
  }
  // The usual case needs no wide division.
  if (kept == type.scale && scale - kept <= kMaxInt64Digits && rounding == Rounding::kNearest &&
      FitsDigits(units, kMaxInt64Digits)) {
    const auto divisor = static_cast<Integer>(kPowersOfTen[scale - kept]);
    const Integer half = units < 0 ? -(divisor / 2) : divisor / 2;
    return FitResult((static_cast<Integer>(units) + half) / divisor, type);
  }
  return FitResult(Rescale(Divide(units, kPowersOfTen[scale - kept], rounding), kept, type.scale),
                   type);
}

Int128 RoundFloating(FloatingDecimal number, Integer decimals, Rounding rounding) {
  if (decimals >= number.scale()) {
    return number.Pack();
  }
  const int kept = static_cast<int>(std::max<Integer>(decimals, -2 * FloatingDecimal::kMaxPower));
  const Int128 divisor = kPowersOfTen[std::min(number.scale() - kept, kMaxNumericDigits)];
  return FloatingDecimal::FromUnits(Divide(number.units(), divisor, rounding), kept).Pack();
}

/// A double is rounded as it reads: by its first 15 digits, or by all if more are to be kept.
FloatingDecimal AsWritten(double value, Integer decimals) {
  constexpr int kSureDigits = 15;
  const std::optional<FloatingDecimal> sure = FloatingDecimal::FromDouble(value, kSureDigits);
  if (!sure) {
    FailOverflow(kFloatingDecimalType);
  }
  const int sure_decimals = sure->scale() - (FloatingDecimal::kDigits - kSureDigits);
  return decimals < sure_decimals ? *sure : FloatingDecimal::FromDouble(value, 0).value_or(*sure);
}

/// The result has `decimals` decimals if that is a constant, and else the scale of `number`.
Type RoundedType(const Expression& number, const ExpressionPtr& decimals) {
  const bool is_known = IsConstant(decimals) && !IsNullConstant(decimals);
  const Integer wanted = is_known ? std::max<Integer>(decimals->constant.As<Integer>(), 0) : 0;
  const bool is_fixed = number.type.is_exact_number();
  if (wanted > kMaxNumericDigits || (!is_known && !is_fixed)) {
    return kFloatingDecimalType;
  }
  const Type type = is_fixed ? NumericTypeOf(number) : Type::Numeric(kMaxNumericDigits, 0);
  const int whole_digits = type.precision - type.scale;
  const int scale = is_known ? static_cast<int>(wanted) : type.scale;
  const bool floats = NumericFor(whole_digits, scale).is_floating_decimal();
  return floats ? kFloatingDecimalType : CappedNumeric(whole_digits + 1, scale);
}

/// A constant that is too large for `type` stays a floating decimal.
ExpressionPtr Fixed(const ExpressionPtr& floating, Type type) {
  ExpressionPtr fixed = MakeCast(floating, type, {});
  return IsConstant(floating) && !IsConstant(fixed) ? floating : fixed;
}

constexpr const char* RoundingName(Rounding rounding) {
  constexpr std::array kNames = {"round", "trunc", "floor", "ceil"};
  return kNames[static_cast<std::size_t>(rounding)];
}

ExpressionPtr RoundNumber(ExpressionList arguments, Rounding rounding) {
  if (arguments.size() == 1) {
    arguments.push_back(MakeConstant(Value::BigInt(0)));
  }
  const Type given = arguments[0]->type;
  const Type type = RoundedType(*arguments[0], arguments[1]);
  const auto round_exact = [rounding](const Call& call) {
    const int scale = call.arguments[0].type().scale;
    return MapRows<Int128, Integer>(call, [&](Int128 units, Integer decimals) {
      return RoundUnits(units, scale, decimals, rounding, call.type);
    });
  };
  if (given.is_exact_number() && type.is_exact_number()) {
    return FoldCall({RoundingName(rounding), round_exact}, std::move(arguments), type);
  }
  const auto round_floating = [rounding](const Call& call) {
    if (call.arguments[0].type().is_float()) {
      return MapRows<double, Integer>(call, [&](double value, Integer decimals) {
        return RoundFloating(AsWritten(value, decimals), decimals, rounding);
      });
    }
    return MapRows<Int128, Integer>(call, [&](Int128 packed, Integer decimals) {
      return RoundFloating(FloatingDecimal::Unpack(packed), decimals, rounding);
    });
  };
  if (given.is_exact_number()) {
    arguments[0] = MakeCast(arguments[0], kFloatingDecimalType, {});
  }
  return Fixed(FoldCall({RoundingName(rounding), round_floating}, std::move(arguments),
                        kFloatingDecimalType),
               type);
}

template <Rounding kRounding>
ExpressionPtr ExpandRounding(ExpressionList arguments, Context /*context*/) {
  return RoundNumber(std::move(arguments), kRounding);
}

Int128 WholeQuotient(const Call& call, Int128 a, Int128 b) {
  if (b == 0) {
    FailDivisionByZero();
  }
  return call.type.is_floating_decimal()
             ? FloatingDecimal::Unpack(a).WholeQuotient(FloatingDecimal::Unpack(b)).Pack()
             : a / b;
}

ExpressionPtr ExpandDiv(ExpressionList arguments, Context context) {
  constexpr Type kWhole = Type::Numeric(kMaxNumericDigits, 0);
  const bool floats = Unify(arguments, "div", context).is_floating_decimal();
  return Fixed(FoldCall({"div", RowKernel(WholeQuotient)}, std::move(arguments),
                        floats ? kFloatingDecimalType : kWhole),
               kWhole);
}

}  // namespace

void AddRoundingFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddKernel("round", {kDouble}, kDoubleType, WholeDoubles<Rounding::kNearest>);
  registry.AddKernel("trunc", {kDouble}, kDoubleType, WholeDoubles<Rounding::kTowardZero>);
  registry.AddKernel("floor", {kDouble}, kDoubleType, WholeDoubles<Rounding::kDown>);
  registry.AddKernel("ceil", {kDouble}, kDoubleType, WholeDoubles<Rounding::kUp>);
  registry.AddExpanded("round", {kNumeric}, ExpandRounding<Rounding::kNearest>);
  registry.AddExpanded("trunc", {kNumeric}, ExpandRounding<Rounding::kTowardZero>);
  registry.AddExpanded("floor", {kNumeric}, ExpandRounding<Rounding::kDown>);
  registry.AddExpanded("ceil", {kNumeric}, ExpandRounding<Rounding::kUp>);
  registry.AddAlias("ceiling", "ceil");
  for (const Parameter number : {kInteger, kNumeric, kDouble}) {
    registry.AddExpanded("round", {number, kInteger}, ExpandRounding<Rounding::kNearest>);
    registry.AddExpanded("trunc", {number, kInteger}, ExpandRounding<Rounding::kTowardZero>);
  }
  registry.AddExpanded("div", {kNumeric, kNumeric}, ExpandDiv);
}

}  // namespace orrery
