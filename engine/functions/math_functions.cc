#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "engine/expression/arithmetic_kernel.h"
#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/functions/registry.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

using Context = const ExpressionContext&;
using Integer = std::int64_t;

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

void Need(bool condition, const char* complaint) {
  if (!condition) {
    Fail(ErrorCode::kBadValue, "{}", complaint);
  }
}

Integer CheckedInteger(Int128 value) {
  if (!RangeOf(kBigIntType).Contains(value)) {
    FailOverflow(kBigIntType);
  }
  return static_cast<Integer>(value);
}

/// An infinity may be passed on, but not made.
double NoOverflow(double result, double argument, double other = 0) {
  if (std::isinf(result) && std::isfinite(argument) && std::isfinite(other)) {
    FailOverflow(kDoubleType);
  }
  return result;
}

double Logarithmic(double x) {
  Need(x != 0, "Cannot take the logarithm of zero.");
  Need(!(x < 0), "Cannot take the logarithm of a negative number.");
  return x;
}

double LogarithmToBase(double base, double x) {
  if (Logarithmic(base) == 1) {
    FailDivisionByZero();
  }
  // The extra digits make log(10, 1000) exactly 3.
  return static_cast<double>(std::log(static_cast<long double>(Logarithmic(x))) /
                             std::log(static_cast<long double>(base)));
}

double Power(double base, double exponent) {
  Need(base != 0 || !(exponent < 0), "Zero raised to a negative power is undefined.");
  Need(!(base < 0) || std::isnan(exponent) || exponent == std::floor(exponent),
       "A negative number raised to a fractional power is not a real number.");
  return NoOverflow(std::pow(base, exponent), base, exponent);
}

double Angle(double x) {
  Need(!std::isinf(x), "An infinite angle is out of range.");
  return x;
}

double UnitRange(double x) {
  Need(!(std::abs(x) > 1), "The argument is out of range: it must lie between -1 and 1.");
  return x;
}

Integer WidthBucket(double x, double low, double high, Integer count) {
  Need(count > 0 && count < RangeOf(kIntegerType).max,
       "The count of width_bucket must be a positive integer.");
  Need(!std::isnan(x) && std::isfinite(low) && std::isfinite(high) && low != high,
       "width_bucket needs a number and two different, finite bounds.");
  if (low < high ? x < low : x > low) {
    return 0;
  }
  if (low < high ? x >= high : x <= high) {
    return count + 1;
  }
  const long double place = static_cast<long double>(count) * (static_cast<long double>(x) - low) /
                            (static_cast<long double>(high) - low);
  return std::min(static_cast<Integer>(static_cast<double>(place)) + 1, count);
}

Int128 Magnitude(Int128 value) { return value < 0 ? -value : value; }

Int128 Gcd(Integer a, Integer b) {
  return std::gcd(static_cast<std::uint64_t>(Magnitude(a)),
                  static_cast<std::uint64_t>(Magnitude(b)));
}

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
  return FitResult(Rescale(Divide(units, kPowersOfTen[scale - kept], rounding), kept, type.scale),
                   type);
}

/// The result has `decimals` decimals if that is a constant, and else the scale of `number`.
Type RoundedType(Type number, const ExpressionPtr& decimals) {
  int scale = number.scale;
  if (IsConstant(decimals) && !IsNullConstant(decimals)) {
    scale = static_cast<int>(
        std::clamp<Integer>(decimals->constant.As<Integer>(), 0, kMaxNumericDigits));
  }
  return Type::Numeric(std::min(number.precision - number.scale + 1 + scale, kMaxNumericDigits),
                       scale);
}

constexpr const char* RoundingName(Rounding rounding) {
  constexpr std::array kNames = {"round", "trunc", "floor", "ceil"};
  return kNames[static_cast<std::size_t>(rounding)];
}

ExpressionPtr RoundNumber(ExpressionList arguments, Rounding rounding) {
  if (arguments.size() == 1) {
    arguments.push_back(MakeConstant(Value::BigInt(0)));
  }
  const bool is_float = arguments[0]->type.is_float();
  const Type type = RoundedType(is_float ? parameters::kNumeric.type : NumericTypeOf(*arguments[0]),
                                arguments[1]);
  const auto round_exact = [rounding](const Call& call) {
    const int scale = call.arguments[0].type().scale;
    return MapRows<Int128, Integer>(call, [&](Int128 units, Integer decimals) {
      return RoundUnits(units, scale, decimals, rounding, call.type);
    });
  };
  // Averages and quotients are doubles here and numerics in PostgreSQL, so a double is rounded as
  // its first 15 digits read.
  const auto round_float = [rounding](const Call& call) {
    return MapRows<double, Integer>(call, [&](double x, Integer decimals) {
      const int digits =
          std::abs(x) >= 1 && std::isfinite(x) ? static_cast<int>(std::log10(std::abs(x))) + 2 : 1;
      const int scale = std::max(kMaxNumericDigits - digits, 0);
      const Int128 units = FitResult(DoubleToDecimal(x, scale), call.type);
      return RoundUnits(units, scale, decimals, rounding, call.type);
    });
  };
  return FoldCall({RoundingName(rounding), is_float ? Kernel(round_float) : Kernel(round_exact)},
                  std::move(arguments),
                  is_float ? Type::Numeric(kMaxNumericDigits, type.scale) : type);
}

template <Rounding kRounding>
ExpressionPtr ExpandRounding(ExpressionList arguments, Context /*context*/) {
  return RoundNumber(std::move(arguments), kRounding);
}

ExpressionPtr ExpandAbs(ExpressionList arguments, Context /*context*/) {
  const Type type = arguments[0]->type;
  Kernel kernel =
      type.is_float() ? RowKernel(+[](double x) { return std::abs(x); }) : RowKernel(Magnitude);
  return FoldCall({"abs", std::move(kernel)}, std::move(arguments), type);
}

/// The whole part of a quotient, exactly.
ExpressionPtr ExpandDiv(ExpressionList arguments, Context context) {
  Unify(arguments, "div", context);
  const auto divide = [](Int128 a, Int128 b) {
    if (b == 0) {
      FailDivisionByZero();
    }
    return a / b;
  };
  return FoldCall({"div", RowKernel(+divide)}, std::move(arguments),
                  Type::Numeric(kMaxNumericDigits, 0));
}

void AddRounding(FunctionRegistry& registry) {
  using namespace parameters;
  registry.Add("round", {kDouble}, kDoubleType, [](double x) { return std::rint(x); });
  registry.Add("trunc", {kDouble}, kDoubleType, [](double x) { return std::trunc(x); });
  registry.Add("floor", {kDouble}, kDoubleType, [](double x) { return std::floor(x); });
  registry.Add("ceil", {kDouble}, kDoubleType, [](double x) { return std::ceil(x); });
  registry.AddExpanded("round", {kNumeric}, ExpandRounding<Rounding::kNearest>);
  registry.AddExpanded("trunc", {kNumeric}, ExpandRounding<Rounding::kTowardZero>);
  registry.AddExpanded("floor", {kNumeric}, ExpandRounding<Rounding::kDown>);
  registry.AddExpanded("ceil", {kNumeric}, ExpandRounding<Rounding::kUp>);
  registry.AddAlias("ceiling", "ceil");
  for (const Parameter number : {kInteger, kNumeric, kDouble}) {
    registry.AddExpanded("round", {number, kInteger}, ExpandRounding<Rounding::kNearest>);
    registry.AddExpanded("trunc", {number, kInteger}, ExpandRounding<Rounding::kTowardZero>);
  }
}

void AddIntegerFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  const auto add = [&](std::string_view name, Integer (*function)(Integer, Integer)) {
    registry.Add(name, {kInteger, kInteger}, kBigIntType, function);
  };
  add("gcd", [](Integer a, Integer b) { return CheckedInteger(Gcd(a, b)); });
  add("lcm", [](Integer a, Integer b) {
    return a == 0 || b == 0 ? 0 : CheckedInteger(Magnitude(a / Gcd(a, b) * b));
  });
  add("&", [](Integer a, Integer b) { return a & b; });
  add("|", [](Integer a, Integer b) { return a | b; });
  add("#", [](Integer a, Integer b) { return a ^ b; });
  add("<<", [](Integer a, Integer b) { return a << (b & 63); });
  add(">>", [](Integer a, Integer b) { return a >> (b & 63); });
  registry.Add("~", {kInteger}, kBigIntType, [](Integer a) { return ~a; });
}

void AddFloatFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  const auto add = [&](std::string_view name, double (*function)(double)) {
    registry.Add(name, {kDouble}, kDoubleType, function);
  };
  add("sqrt", [](double x) {
    Need(!(x < 0), "Cannot take the square root of a negative number.");
    return std::sqrt(x);
  });
  add("cbrt", [](double x) { return std::cbrt(x); });
  add("exp", [](double x) { return NoOverflow(std::exp(x), x); });
  add("ln", [](double x) { return std::log(Logarithmic(x)); });
  add("log10", [](double x) { return std::log10(Logarithmic(x)); });
  add("degrees", [](double x) { return NoOverflow(x / kRadiansPerDegree, x); });
  add("radians", [](double x) { return x * kRadiansPerDegree; });
  add("sin", [](double x) { return std::sin(Angle(x)); });
  add("cos", [](double x) { return std::cos(Angle(x)); });
  add("tan", [](double x) { return std::tan(Angle(x)); });
  add("cot", [](double x) { return 1 / std::tan(Angle(x)); });
  add("asin", [](double x) { return std::asin(UnitRange(x)); });
  add("acos", [](double x) { return std::acos(UnitRange(x)); });
  add("atan", [](double x) { return std::atan(x); });
  add("sinh", [](double x) { return std::sinh(x); });
  add("cosh", [](double x) { return std::cosh(x); });
  add("tanh", [](double x) { return std::tanh(x); });
  registry.AddAlias("|/", "sqrt");
  registry.AddAlias("||/", "cbrt");
  registry.AddAlias("log", "log10");
  registry.Add("log", {kDouble, kDouble}, kDoubleType, LogarithmToBase);
  registry.Add("atan2", {kDouble, kDouble}, kDoubleType,
               [](double y, double x) { return std::atan2(y, x); });
  registry.Add("power", {kDouble, kDouble}, kDoubleType, Power);
  registry.AddAlias("pow", "power");
  registry.AddAlias("^", "power");
  registry.Add("width_bucket", {kDouble, kDouble, kDouble, kInteger}, kIntegerType, WidthBucket);
  registry.Add("pi", {}, kDoubleType, [] { return std::numbers::pi; });
  registry
      .Add("random", {}, kDoubleType,
           [] {
             thread_local std::mt19937_64 generator{std::random_device()()};
             return static_cast<double>(generator() >> 11) * 0x1p-53;
           })
      .is_volatile = true;
}

}  // namespace

void AddMathFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.Add("abs", {kInteger}, kBigIntType,
               [](Integer x) { return CheckedInteger(Magnitude(x)); });
  registry.AddExpanded("abs", {kNumeric}, ExpandAbs);
  registry.AddExpanded("abs", {kDouble}, ExpandAbs);
  registry.AddAlias("@", "abs");
  registry.Add("sign", {kDouble}, kDoubleType,
               [](double x) { return x > 0 ? 1.0 : (x < 0 ? -1.0 : 0.0); });
  registry.Add("sign", {kNumeric}, Type::Numeric(1, 0),
               [](Int128 x) { return std::clamp<Int128>(x, -1, 1); });
  registry.AddExpanded("mod", {kAny, kAny}, [](ExpressionList arguments, Context context) {
    return MakeOperator("%", arguments[0], arguments[1], context);
  });
  registry.AddExpanded("div", {kNumeric, kNumeric}, ExpandDiv);
  AddRounding(registry);
  AddIntegerFunctions(registry);
  AddFloatFunctions(registry);
}

}  // namespace orrery
