#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "engine/expression/arithmetic_kernel.h"
#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/expression/number_types.h"
#include "engine/functions/registry.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/floating_decimal.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

using Context = const ExpressionContext&;
using Integer = std::int64_t;

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

constexpr ErrorKind kInvalidLogarithm{ErrorCode::kBadValue, "2201E"};
constexpr ErrorKind kInvalidPower{ErrorCode::kBadValue, "2201F"};

void Need(bool condition, const char* complaint, ErrorKind kind = ErrorCode::kBadValue) {
  if (!condition) {
    Fail(kind, "{}", complaint);
  }
}

Integer CheckedInteger(Int128 value) {
  if (value != static_cast<Integer>(value)) {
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
  Need(x != 0, "Cannot take the logarithm of zero.", kInvalidLogarithm);
  Need(!(x < 0), "Cannot take the logarithm of a negative number.", kInvalidLogarithm);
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

/// Near 1, the digits that matter are those that a double would lose.
long double DecimalLogarithm(Int128 packed) {
  const FloatingDecimal x = FloatingDecimal::Unpack(packed);
  Logarithmic(static_cast<double>(x.units()));
  if (x.scale() == FloatingDecimal::kDigits || x.scale() == FloatingDecimal::kDigits - 1) {
    return std::log1p((x - FloatingDecimal::FromUnits(1)).Approximate());
  }
  const long double leading = static_cast<long double>(x.units()) /
                              static_cast<long double>(kPowersOfTen[FloatingDecimal::kDigits - 1]);
  return std::log(leading) +
         (FloatingDecimal::kDigits - 1 - x.scale()) * std::numbers::ln10_v<long double>;
}

void CheckRoot(bool of_negative) {
  Need(!of_negative, "Cannot take the square root of a negative number.", kInvalidPower);
}

void CheckPower(double base, double exponent, bool is_whole) {
  Need(base != 0 || !(exponent < 0), "Zero raised to a negative power is undefined.",
       kInvalidPower);
  Need(!(base < 0) || is_whole,
       "A negative number raised to a fractional power is not a real number.", kInvalidPower);
}

double Power(double base, double exponent) {
  CheckPower(base, exponent, std::isnan(exponent) || exponent == std::floor(exponent));
  return NoOverflow(std::pow(base, exponent), base, exponent);
}

FloatingDecimal WholePower(FloatingDecimal base, Int128 exponent) {
  const FloatingDecimal one = FloatingDecimal::FromUnits(1);
  FloatingDecimal power = one;
  for (Int128 rest = exponent < 0 ? -exponent : exponent; rest != 0;) {
    power = (rest & 1) != 0 ? power * base : power;
    rest >>= 1;
    base = rest != 0 ? base * base : base;
  }
  if (exponent < 0 && power.is_zero()) {
    FailOverflow(kFloatingDecimalType);
  }
  return exponent < 0 ? one / power : power;
}

Int128 DecimalPower(Int128 packed_base, Int128 packed_exponent) {
  const FloatingDecimal base = FloatingDecimal::Unpack(packed_base);
  const FloatingDecimal exponent = FloatingDecimal::Unpack(packed_exponent);
  const std::optional<Int128> whole = Rescale(exponent.units(), exponent.scale(), 0);
  const bool is_whole = whole && FloatingDecimal::FromUnits(*whole) == exponent;
  CheckPower(static_cast<double>(base.units()), static_cast<double>(exponent.units()), is_whole);
  if (is_whole) {
    return WholePower(base, *whole).Pack();
  }
  // The first 17 digits are sure, and are all that a root such as 1.21 ^ 0.5 has.
  std::array<char, 40> text{};
  const auto written =
      std::to_chars(text.begin(), text.end(), std::pow(base.Approximate(), exponent.Approximate()),
                    std::chars_format::scientific, 16);
  const std::optional<FloatingDecimal> power = FloatingDecimal::Parse({text.data(), written.ptr});
  if (!power) {
    FailOverflow(kFloatingDecimalType);
  }
  return power->Pack();
}

double Angle(double x) {
  Need(!std::isinf(x), "An infinite angle is out of range.", sqlstate::kNumberOutOfRange);
  return x;
}

double UnitRange(double x) {
  Need(!(std::abs(x) > 1), "The argument is out of range: it must lie between -1 and 1.",
       sqlstate::kNumberOutOfRange);
  return x;
}

/// `place` gives the whole number of buckets between `low` and an `x` that is within the bounds.
template <typename T, typename Place>
Integer Bucket(T x, T low, T high, Integer count, Place place) {
  Need(count > 0 && count < RangeOf(kIntegerType).max,
       "The count of width_bucket must be a positive integer.");
  Need(low != high, "width_bucket needs two different bounds.");
  if (low < high ? x < low : x > low) {
    return 0;
  }
  if (low < high ? x >= high : x <= high) {
    return count + 1;
  }
  return std::min(place() + 1, count);
}

Integer FloatBucket(double x, double low, double high, Integer count) {
  Need(!std::isnan(x) && std::isfinite(low) && std::isfinite(high),
       "width_bucket needs a number and finite bounds.");
  return Bucket(x, low, high, count, [&] {
    const long double place = static_cast<long double>(count) *
                              (static_cast<long double>(x) - low) /
                              (static_cast<long double>(high) - low);
    return static_cast<Integer>(static_cast<double>(place));
  });
}

Integer DecimalBucket(Int128 x, Int128 low, Int128 high, Integer count) {
  return Bucket(x, low, high, count, [&] {
    const auto from_low = [&](Int128 to) {
      return FloatingDecimal::Unpack(to) - FloatingDecimal::Unpack(low);
    };
    const FloatingDecimal place =
        (from_low(x) * FloatingDecimal::FromUnits(count)).WholeQuotient(from_low(high));
    return static_cast<Integer>(Rescale(place.units(), place.scale(), 0).value_or(count));
  });
}

Int128 Magnitude(Int128 value) { return value < 0 ? -value : value; }

Int128 Gcd(Integer a, Integer b) {
  return std::gcd(static_cast<std::uint64_t>(Magnitude(a)),
                  static_cast<std::uint64_t>(Magnitude(b)));
}

Column Magnitudes(const Call& call) {
  if (call.type.is_float()) {
    return MapValues<double>(call, [](double x) { return std::abs(x); });
  }
  return MapRows<Int128>(call, [](Int128 x) { return Magnitude(x); });
}

ExpressionPtr ExpandAbs(ExpressionList arguments, Context /*context*/) {
  const Type type = arguments[0]->type;
  return FoldCall({"abs", Magnitudes}, std::move(arguments), type);
}

void AddIntegerFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  const auto add = [&](std::string_view name, Integer (*function)(Integer, Integer)) {
    registry.Add(name, {kInteger, kInteger}, kWidenedIntegerType, function);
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
  registry.Add("~", {kInteger}, kWidenedIntegerType, [](Integer a) { return ~a; });
}

void AddFloatFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  const auto add = [&](std::string_view name, double (*function)(double)) {
    registry.Add(name, {kDouble}, kDoubleType, function);
  };
  add("sqrt", [](double x) {
    CheckRoot(x < 0);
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
  registry.Add("log", {kDouble, kDouble}, kDoubleType, LogarithmToBase);
  registry.Add("atan2", {kDouble, kDouble}, kDoubleType,
               [](double y, double x) { return std::atan2(y, x); });
  registry.Add("power", {kDouble, kDouble}, kDoubleType, Power);
  registry.Add("width_bucket", {kDouble, kDouble, kDouble, kInteger}, kIntegerType, FloatBucket);
  registry.Add("pi", {}, kDoubleType, [] { return std::numbers::pi; });
  registry
      .Add("random", {}, kDoubleType,
           [] {
             thread_local std::mt19937_64 generator{std::random_device()()};
             return static_cast<double>(generator() >> 11) * 0x1p-53;
           })
      .is_volatile = true;
}

void AddDecimalFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.Add("sqrt", {kFloatingDecimal}, kFloatingDecimalType, [](Int128 x) {
    CheckRoot(x < 0);
    return FloatingDecimal::Unpack(x).SquareRoot().Pack();
  });
  registry.Add("power", {kFloatingDecimal, kFloatingDecimal}, kFloatingDecimalType, DecimalPower);
  registry.Add("ln", {kFloatingDecimal}, kDoubleType,
               [](Int128 x) { return static_cast<double>(DecimalLogarithm(x)); });
  registry.Add("log", {kFloatingDecimal, kFloatingDecimal}, kDoubleType, [](Int128 base, Int128 x) {
    const long double unit = DecimalLogarithm(base);
    if (unit == 0) {
      FailDivisionByZero();
    }
    return static_cast<double>(DecimalLogarithm(x) / unit);
  });
  registry.Add("log10", {kFloatingDecimal}, kDoubleType, [](Int128 x) {
    return static_cast<double>(DecimalLogarithm(x) / std::numbers::ln10_v<long double>);
  });
  registry.Add("width_bucket", {kFloatingDecimal, kFloatingDecimal, kFloatingDecimal, kInteger},
               kIntegerType, DecimalBucket);
}

}  // namespace

void AddMathFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.Add("abs", {kInteger}, kWidenedIntegerType,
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
  AddRoundingFunctions(registry);
  AddIntegerFunctions(registry);
  AddFloatFunctions(registry);
  registry.AddAlias("|/", "sqrt");
  registry.AddAlias("||/", "cbrt");
  AddDecimalFunctions(registry);
  registry.AddAlias("log", "log10");
  registry.AddAlias("pow", "power");
  registry.AddAlias("^", "power");
}

}  // namespace orrery
