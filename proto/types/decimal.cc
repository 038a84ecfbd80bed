#include "proto/types/decimal.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "proto/types/text_cursor.h"

namespace orrery {
namespace {

template <typename T>
constexpr ExactRange kRangeOf = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};

/// Nearly every decimal in a file is short, and needs no rounding.
std::optional<Int128> ScaleShortDecimal(std::string_view whole, std::string_view fraction,
                                        int scale) {
  if (std::ssize(whole) + scale > kMaxInt64Digits || std::ssize(fraction) > scale) {
    return std::nullopt;
  }
  std::int64_t units = 0;
  for (const std::string_view part : {whole, fraction}) {
    for (const char digit : part) {
      units = units * 10 + (digit - '0');
    }
  }
  return units * static_cast<std::int64_t>(kPowersOfTen[scale - fraction.size()]);
}

/// The number made of the first `kept` digits, which are padded with zeros, rounded by the next.
std::optional<Int128> RoundDigits(std::string_view whole, std::string_view fraction,
                                  std::int64_t kept) {
  const std::int64_t count = std::ssize(whole) + std::ssize(fraction);
  const auto digit = [&](std::int64_t i) {
    if (i < 0 || i >= count) {
      return 0;
    }
    return (i < std::ssize(whole) ? whole[i] : fraction[i - whole.size()]) - '0';
  };
  Int128 units = 0;
  for (std::int64_t i = 0; i < kept && (i < count || units != 0); ++i) {
    if (!FitsDigits(units, kMaxNumericDigits - 1)) {
      return std::nullopt;
    }
    units = units * 10 + digit(i);
  }
  units += digit(kept) >= 5 ? 1 : 0;
  return FitsDigits(units, kMaxNumericDigits) ? std::optional(units) : std::nullopt;
}

}  // namespace

ExactRange RangeOf(Type type) {
  switch (type.id) {
    case TypeId::kSmallInt:
      return kRangeOf<std::int16_t>;
    case TypeId::kInteger:
      return kRangeOf<std::int32_t>;
    case TypeId::kNumeric:
      return {1 - kPowersOfTen[type.precision], kPowersOfTen[type.precision] - 1};
    default:
      return kRangeOf<std::int64_t>;
  }
}

Int128 DivideRounded(Int128 value, Int128 divisor) {
  const Int128 quotient = value / divisor;
  const Int128 remainder = value < 0 ? quotient * divisor - value : value - quotient * divisor;
  if (remainder < divisor - remainder) {
    return quotient;
  }
  return value < 0 ? quotient - 1 : quotient + 1;
}

std::optional<Int128> Rescale(Int128 units, int from_scale, int to_scale) {
  const int added = to_scale - from_scale;
  if (units == 0 || added < -kMaxNumericDigits) {
    return 0;
  }
  if (added < 0) {
    return DivideRounded(units, kPowersOfTen[-added]);
  }
  if (added > kMaxNumericDigits || !FitsDigits(units, kMaxNumericDigits - added)) {
    return std::nullopt;
  }
  return units * kPowersOfTen[added];
}

double DecimalToDouble(Int128 units, int scale) {
  // Here both numbers are exact as doubles, so the division rounds once.
  constexpr Int128 kExactBound = Int128{1} << 53;
  if (units > -kExactBound && units < kExactBound && scale <= kMaxInt64Digits) {
    return static_cast<double>(static_cast<std::int64_t>(units)) /
           static_cast<double>(static_cast<std::int64_t>(kPowersOfTen[scale]));
  }
  std::string text;
  AppendDecimal(units, scale, text);
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::optional<Int128> DoubleToDecimal(double value, int scale, int significant_digits) {
  // Unless it is near a half, the digits that are left out cannot change how it rounds.
  if (significant_digits >= 15 && scale >= 0 && scale <= kMaxInt64Digits) {
    const double size = std::abs(value) * static_cast<std::int64_t>(kPowersOfTen[scale]);
    const auto units = static_cast<std::int64_t>(size < 1e11 ? size + 0.5 : 0);
    if (std::abs(size - static_cast<double>(units)) < 0.49) {
      return value < 0 ? -units : units;
    }
  }
  std::array<char, 40> text{};
  const auto written = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific,
                                     significant_digits - 1);
  return ParseDecimal({text.data(), written.ptr}, scale);
}

std::optional<Int128> ParseDecimal(std::string_view text, int scale) {
  TextCursor cursor(TrimSpaces(text));
  const bool negative = cursor.AcceptSign();
  const std::string_view whole = cursor.TakeWhile(IsDigit);
  const std::string_view fraction = cursor.Accept('.') ? cursor.TakeWhile(IsDigit) : "";
  std::int64_t exponent = 0;
  if (cursor.Accept('e') || cursor.Accept('E')) {
    const bool shrinks = cursor.AcceptSign();
    if (cursor.ReadDigits(exponent, 9) == 0) {
      return std::nullopt;
    }
    exponent = shrinks ? -exponent : exponent;
  }
  if (!cursor.at_end() || (whole.empty() && fraction.empty())) {
    return std::nullopt;
  }
  std::optional<Int128> units =
      exponent == 0 ? ScaleShortDecimal(whole, fraction, scale) : std::nullopt;
  if (!units) {
    units = RoundDigits(whole, fraction, std::ssize(whole) + exponent + scale);
  }
  return units && negative ? -*units : units;
}

void AppendDecimal(Int128 units, int scale, std::string& text) {
  std::array<char, 48> digits{};
  if (const auto narrow = static_cast<std::int64_t>(units); scale == 0 && narrow == units) {
    text.append(digits.data(),
                std::to_chars(digits.begin(), digits.end(), narrow).ptr - digits.data());
    return;
  }
  char* first = digits.end();
  UInt128 wide = units < 0 ? -static_cast<UInt128>(units) : static_cast<UInt128>(units);
  for (; wide >> 64 != 0; wide /= 10) {
    *--first = static_cast<char>('0' + wide % 10);
  }
  for (auto rest = static_cast<std::uint64_t>(wide); rest != 0 || digits.end() - first <= scale;
       rest /= 10) {
    *--first = static_cast<char>('0' + rest % 10);
  }
  if (units < 0) {
    text += '-';
  }
  text.append(first, digits.end() - scale - first);
  if (scale > 0) {
    text += '.';
    text.append(digits.end() - scale, scale);
  }
}

}  // namespace orrery
