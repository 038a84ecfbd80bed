#include "proto/types/floating_decimal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"

namespace orrery {
namespace {

using Word = std::uint64_t;

constexpr int kWordBits = 64;

constexpr UInt128 Ten(int power) { return kPowersOfTen[power]; }
constexpr Word High(UInt128 value) { return static_cast<Word>(value >> kWordBits); }
constexpr Word Low(UInt128 value) { return static_cast<Word>(value); }
constexpr UInt128 Joined(Word high, Word low) { return UInt128{high} << kWordBits | low; }
constexpr UInt128 SizeOf(Int128 value) { return value < 0 ? -static_cast<UInt128>(value) : value; }

int BitCount(UInt128 value) {
  return static_cast<int>(High(value) != 0 ? kWordBits + std::bit_width(High(value))
                                           : std::bit_width(Low(value)));
}

int DigitCount(UInt128 value) {
  const int least = BitCount(value) * 1233 >> 12;  // 1233 / 4096 is log10(2).
  return least + (value >= Ten(least) ? 1 : 0);
}

struct Division {
  UInt128 quotient;
  UInt128 remainder;
};

/// One step of long division. Requires: the top bit of `divisor` is set, and `rest < divisor`.
Word DivideNextWord(UInt128& rest, Word next, UInt128 divisor) {
  Word guess = High(rest) == High(divisor) ? ~Word{0} : Low(rest / High(divisor));
  UInt128 left = rest - UInt128{guess} * High(divisor);
  while (High(left) == 0 && UInt128{guess} * Low(divisor) > Joined(Low(left), next)) {
    --guess;
    left += High(divisor);
  }
  rest = Joined(Low(rest), next) - guess * divisor;
  return guess;
}

/// `a * b / divisor`, through 256 bits. Requires: all three and the quotient are below 2^127.
Division MultiplyDivide(UInt128 a, UInt128 b, UInt128 divisor) {
  const UInt128 middle =
      UInt128{High(a)} * Low(b) + UInt128{Low(a)} * High(b) + High(UInt128{Low(a)} * Low(b));
  const UInt128 top = UInt128{High(a)} * High(b) + High(middle);
  const UInt128 bottom = a * b;
  const int shift = 2 * kWordBits - BitCount(divisor);
  UInt128 rest = top << shift | bottom >> (2 * kWordBits - shift);
  const Word high = DivideNextWord(rest, High(bottom << shift), divisor << shift);
  const Word low = DivideNextWord(rest, Low(bottom << shift), divisor << shift);
  return {Joined(high, low), rest >> shift};
}

UInt128 Rounded(Division division, UInt128 divisor) {
  return division.quotient + (2 * division.remainder >= divisor ? 1 : 0);
}

long double ApproximateTen(int power) {
  constexpr int kTabled = 128;
  static const auto table = [] {
    std::array<long double, 2 * kTabled> powers{};
    for (int i = 0; i < 2 * kTabled; ++i) {
      powers[i] = std::pow(10.0L, i - kTabled);
    }
    return powers;
  }();
  return power >= -kTabled && power < kTabled ? table[power + kTabled] : std::pow(10.0L, power);
}

long double ApproximateInteger(UInt128 value) {
  return static_cast<long double>(High(value)) * 0x1p64L + static_cast<long double>(Low(value));
}

/// The power of ten just above the number that `text` may spell.
std::int64_t WrittenPower(std::string_view text) {
  TextCursor cursor(TrimSpaces(text));
  const auto is_zero = [](char c) { return c == '0'; };
  cursor.AcceptSign();
  cursor.TakeWhile(is_zero);
  std::int64_t power = std::ssize(cursor.TakeWhile(IsDigit));
  if (cursor.Accept('.') && power == 0) {
    power = -std::ssize(cursor.TakeWhile(is_zero));
  }
  cursor.TakeWhile(IsDigit);
  cursor.AcceptWord("e");
  const bool shrinks = cursor.AcceptSign();
  std::int64_t exponent = 0;
  cursor.ReadDigits(exponent, 9);
  return power + (shrinks ? -exponent : exponent);
}

}  // namespace

FloatingDecimal FloatingDecimal::FromDigits(UInt128 digits, int scale, bool negative) {
  if (digits == Ten(kDigits)) {
    digits = Ten(kDigits - 1);
    --scale;
  }
  if (kDigits - scale > kMaxPower) {
    Fail(sqlstate::kNumberOutOfRange,
         "Arithmetic overflow: the result is out of range for numeric.");
  }
  if (kDigits - scale <= -kMaxPower) {
    return {};
  }
  return {static_cast<Int128>(negative ? -digits : digits), scale};
}

FloatingDecimal FloatingDecimal::FromUnits(Int128 units, int scale) {
  if (units == 0) {
    return {};
  }
  const UInt128 size = SizeOf(units);
  const int missing = kDigits - DigitCount(size);
  return FromDigits(missing >= 0 ? size * Ten(missing) : (size + Ten(-missing) / 2) / Ten(-missing),
                    scale + missing, units < 0);
}

std::optional<FloatingDecimal> FloatingDecimal::Parse(std::string_view text) {
  const auto power =
      static_cast<int>(std::clamp<std::int64_t>(WrittenPower(text), -2 * kMaxPower, 2 * kMaxPower));
  const std::optional<Int128> units = ParseDecimal(text, kDigits - power);
  if (!units || (*units != 0 && DigitCount(SizeOf(*units)) - kDigits + power > kMaxPower)) {
    return std::nullopt;
  }
  return FromUnits(*units, kDigits - power);
}

std::optional<FloatingDecimal> FloatingDecimal::FromDouble(double value, int significant_digits) {
  std::array<char, 40> text{};
  constexpr auto kFormat = std::chars_format::scientific;
  const auto written =
      significant_digits == 0
          ? std::to_chars(text.begin(), text.end(), value, kFormat)
          : std::to_chars(text.begin(), text.end(), value, kFormat, significant_digits - 1);
  return Parse({text.data(), written.ptr});
}

long double FloatingDecimal::Approximate() const {
  const long double size = ApproximateInteger(SizeOf(units_)) * ApproximateTen(-scale_);
  return is_negative() ? -size : size;
}

double FloatingDecimal::ToDouble() const {
  constexpr long double kError = 4 * std::numeric_limits<long double>::epsilon();
  const long double near = Approximate();
  auto value = static_cast<double>(near * (1 - kError));
  if (value != static_cast<double>(near * (1 + kError))) {
    // It lies almost halfway between two doubles.
    std::string text;
    AppendTo(text);
    std::from_chars(text.data(), text.data() + text.size(), value);
  }
  return value;
}

void FloatingDecimal::AppendTo(std::string& text) const {
  std::string digits;
  AppendDecimal(static_cast<Int128>(SizeOf(units_)), 0, digits);
  const int whole_digits = static_cast<int>(digits.size()) - scale_;
  digits.erase(digits.find_last_not_of('0') + 1);
  text += is_negative() ? "-" : "";
  if (whole_digits <= 0) {
    text.append("0.").append(-whole_digits, '0');
  } else if (whole_digits < std::ssize(digits)) {
    digits.insert(whole_digits, ".");
  } else {
    digits.resize(whole_digits, '0');
  }
  text += digits;
}

FloatingDecimal FloatingDecimal::operator+(FloatingDecimal other) const {
  if (is_zero() || other.is_zero()) {
    return is_zero() ? other : *this;
  }
  const auto [large, small] =
      scale_ <= other.scale_ ? std::pair(*this, other) : std::pair(other, *this);
  constexpr int kSpareDigits = kMaxNumericDigits - kDigits;
  const int gap = small.scale_ - large.scale_;
  if (gap <= kSpareDigits) {
    return FromUnits(large.units_ * kPowersOfTen[gap] + small.units_, small.scale_);
  }
  // The exact sum, cut towards zero in the spare digits, rounds as the exact sum does.
  const Int128 divisor = kPowersOfTen[std::min(gap - kSpareDigits, kMaxNumericDigits)];
  Int128 kept = small.units_ / divisor;
  if (large.is_negative() != small.is_negative() && kept * divisor != small.units_) {
    kept += small.is_negative() ? -1 : 1;
  }
  return FromUnits(large.units_ * kPowersOfTen[kSpareDigits] + kept, large.scale_ + kSpareDigits);
}

FloatingDecimal FloatingDecimal::operator*(FloatingDecimal other) const {
  if (is_zero() || other.is_zero()) {
    return {};
  }
  const bool negative = is_negative() != other.is_negative();
  const int scale = scale_ + other.scale_ - (kDigits - 1);
  const Division product = MultiplyDivide(SizeOf(units_), SizeOf(other.units_), Ten(kDigits - 1));
  return product.quotient < Ten(kDigits)
             ? FromDigits(Rounded(product, Ten(kDigits - 1)), scale, negative)
             : FromDigits((product.quotient + 5) / 10, scale - 1, negative);
}

FloatingDecimal FloatingDecimal::operator/(FloatingDecimal divisor) const {
  if (is_zero()) {
    return {};
  }
  const UInt128 below = SizeOf(divisor.units_);
  const int added = SizeOf(units_) < below ? kDigits : kDigits - 1;
  return FromDigits(Rounded(MultiplyDivide(SizeOf(units_), Ten(added), below), below),
                    scale_ + added - divisor.scale_, is_negative() != divisor.is_negative());
}

FloatingDecimal FloatingDecimal::WholeQuotient(FloatingDecimal divisor) const {
  const int gap = divisor.scale_ - scale_;
  if (gap < 0) {
    return {};
  }
  const int added = std::min(gap, kDigits + 1);
  const auto size = static_cast<Int128>(
      MultiplyDivide(SizeOf(units_), Ten(added), SizeOf(divisor.units_)).quotient);
  return FromUnits(is_negative() != divisor.is_negative() ? -size : size, added - gap);
}

FloatingDecimal FloatingDecimal::operator%(FloatingDecimal divisor) const {
  if (divisor.scale_ < scale_) {
    return *this;
  }
  UInt128 rest = SizeOf(units_) % SizeOf(divisor.units_);
  for (int gap = divisor.scale_ - scale_; gap > 0 && rest != 0; gap -= kMaxNumericDigits) {
    rest = MultiplyDivide(rest, Ten(std::min(gap, kMaxNumericDigits)), SizeOf(divisor.units_))
               .remainder;
  }
  return FromUnits(static_cast<Int128>(is_negative() ? -rest : rest), divisor.scale_);
}

FloatingDecimal FloatingDecimal::SquareRoot() const {
  if (is_zero()) {
    return {};
  }
  // One step of Newton's method doubles the 18 digits of the guess.
  const int added = scale_ % 2 == 0 ? 2 : 3;
  const UInt128 square = units_ * Ten(added);
  const auto guess = static_cast<Word>(std::sqrt(ApproximateInteger(square)));
  constexpr int kMore = 17;
  const UInt128 root =
      (guess * Ten(kMore) + MultiplyDivide(square, Ten(kMore), guess).quotient) / 2;
  const int dropped = DigitCount(root) - (kDigits - 2);
  return FromUnits(DivideRounded(static_cast<Int128>(root), kPowersOfTen[dropped]),
                   (scale_ + added) / 2 + kMore - dropped);
}

}  // namespace orrery
