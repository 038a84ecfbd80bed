#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>

#include "proto/types/type.h"

// Parsers of the spellings that programs write, eight bytes at a time. Each returns false for any
// other text, which is then left to ValueReader.
//
// Requires: `kTidyPadding` bytes after the text can be read.

namespace orrery::sources {

inline constexpr std::size_t kTidyPadding = 8;

namespace tidy {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;
inline constexpr auto kPowers = [] {
  std::array<std::int64_t, kMaxInt64Digits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) {
    powers[i] = powers[i - 1] * 10;
  }
  return powers;
}();

inline std::uint64_t LoadWord(const char* text) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

/// The top bit of each byte above 9, exact up to the first such byte.
inline std::uint64_t NonDigits(std::uint64_t digits) {
  return ((digits + 0x76 * kEachByte) | digits) & (0x80 * kEachByte);
}

inline std::int64_t SumDigits(std::uint64_t digits) {
  digits = (digits * (10 * 0x100 + 1) >> 8) & 0x00FF'00FF'00FF'00FF;
  digits = (digits * (100 * 0x1'0000 + 1) >> 16) & 0x0000'FFFF'0000'FFFF;
  return static_cast<std::int64_t>(digits * (10'000 * 0x1'0000'0000 + 1) >> 32);
}

/// Requires: 1 to 8 characters.
[[gnu::always_inline]] inline bool ParseWord(const char* text, std::size_t size,
                                             std::int64_t& value) {
  const std::uint64_t digits = (LoadWord(text) ^ ('0' * kEachByte)) << (64 - 8 * size);
  value = SumDigits(digits);
  return NonDigits(digits) == 0;
}

/// 1 to 18 digits.
inline bool ParseDigits(std::string_view text, std::int64_t& value) {
  if (text.size() - 1 < 8) [[likely]] {
    return ParseWord(text.data(), text.size(), value);
  }
  if (text.size() - 1 >= kMaxInt64Digits) {
    return false;
  }
  const std::size_t first = (text.size() - 1) % 8 + 1;
  bool valid = ParseWord(text.data(), first, value);
  for (std::size_t at = first; valid && at < text.size(); at += 8) {
    std::int64_t word = 0;
    valid = ParseWord(text.data() + at, 8, word);
    value = valid ? value * kPowers[8] + word : 0;
  }
  return valid;
}

/// Reads eight bytes laid out as `pattern`, where `0` stands for a digit. Byte `i` of `pairs`
/// becomes the two-digit number that starts at `i`.
inline bool ParsePattern(const char* text, const char* pattern, std::uint64_t separators,
                         std::uint64_t& pairs) {
  const std::uint64_t digits = LoadWord(text) ^ LoadWord(pattern);
  pairs = digits * 10 + (digits >> 8);
  return (NonDigits(digits) | (digits & separators)) == 0;
}

inline std::uint32_t ByteOf(std::uint64_t word, int index) { return (word >> (8 * index)) & 0xFF; }

/// Requires: ten characters.
[[gnu::always_inline]] inline bool ParseDay(const char* text, std::int64_t& days) {
  static constexpr std::array<std::uint16_t, 13> kDaysBefore = {0,   31,  59,  90,  120, 151, 181,
                                                                212, 243, 273, 304, 334, 365};
  constexpr std::int64_t kDaysBefore1970 = 719'162;
  std::uint64_t front = 0;
  std::uint64_t back = 0;
  if (!ParsePattern(text, "0000-00-", 0xFF00'00FF'0000'0000, front) ||
      !ParsePattern(text + 2, "00-00-00", 0x0000'FF00'00FF'0000, back)) {
    return false;
  }
  const std::uint32_t year = ByteOf(front, 0) * 100 + ByteOf(front, 2);
  const std::uint32_t month = ByteOf(front, 5) - 1;
  const std::uint32_t day = ByteOf(back, 6) - 1;
  if (year == 0 || month >= 12) {
    return false;
  }
  const std::uint32_t leap_years = year - (month < 2 ? 1 : 0);
  days = (year - 1) * 365 + leap_years / 4 - leap_years / 100 + leap_years / 400 +
         kDaysBefore[month] + day - kDaysBefore1970;
  return day < static_cast<std::uint32_t>(kDaysBefore[month + 1] - kDaysBefore[month]) ||
         (month == 1 && day == 28 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

}  // namespace tidy

/// `-123`. The least bigint is left out.
inline bool ParseLongerInteger(std::string_view text, std::int64_t& value) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::uint64_t lead = text.size() == kMaxInt64Digits + 1 ? text.front() - '0' : 0;
  text.remove_prefix(lead != 0 ? 1 : 0);
  if (lead > 9 || !tidy::ParseDigits(text, value)) {
    return false;
  }
  const std::uint64_t size = lead * tidy::kPowers[kMaxInt64Digits] + value;
  value = static_cast<std::int64_t>(negative ? -size : size);
  return size <= std::numeric_limits<std::int64_t>::max();
}

/// The same, with the commonest case in line.
[[gnu::always_inline]] inline bool ParseTidyInteger(std::string_view text, std::int64_t& value) {
  if (text.size() - 1 < 8 && tidy::ParseWord(text.data(), text.size(), value)) [[likely]] {
    return true;
  }
  std::int64_t longer = 0;
  const bool valid = ParseLongerInteger(text, longer);
  value = longer;
  return valid;
}

/// `-12.50`, with at most `scale` digits after `point`, and 18 in all once scaled.
inline bool ParseLongerDecimal(std::string_view text, char point, std::size_t scale,
                               std::int64_t& units) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::size_t usual_point = text.size() - scale - 1;
  const std::size_t whole_digits =
      usual_point < text.size() && text[usual_point] == point ? usual_point : text.find(point);
  const std::string_view whole = text.substr(0, whole_digits);
  if (whole.size() + scale > kMaxInt64Digits || !tidy::ParseDigits(whole, units)) {
    return false;
  }
  units *= tidy::kPowers[scale];
  if (whole.size() < text.size()) {
    const std::string_view fraction = text.substr(whole.size() + 1);
    std::int64_t digits = 0;
    if (fraction.size() > scale || !tidy::ParseDigits(fraction, digits)) {
      return false;
    }
    units += digits * tidy::kPowers[scale - fraction.size()];
  }
  units = negative ? -units : units;
  return true;
}

/// The same, with the commonest case in line: all decimals shown, and up to 8 characters.
[[gnu::always_inline]] inline bool ParseTidyDecimal(std::string_view text, char point,
                                                    std::size_t scale, std::int64_t& units) {
  if (text.size() <= 8 && text.size() > scale + 1 && scale > 0 &&
      text[text.size() - scale - 1] == point) {
    const std::uint64_t word = (tidy::LoadWord(text.data()) ^ ('0' * tidy::kEachByte))
                               << (64 - 8 * text.size());
    const std::uint64_t fraction = ~std::uint64_t{0} << (64 - 8 * scale);
    // The whole digits move up over the point.
    const std::uint64_t digits = (word & fraction) | (word << 8 & ~fraction);
    if (tidy::NonDigits(digits) == 0) [[likely]] {
      units = tidy::SumDigits(digits);
      return true;
    }
  }
  std::int64_t longer = 0;
  const bool valid = ParseLongerDecimal(text, point, scale, longer);
  units = longer;
  return valid;
}

/// `2022-06-01`.
inline bool ParseTidyDate(std::string_view text, std::int64_t& days) {
  return text.size() == 10 && tidy::ParseDay(text.data(), days);
}

/// `2022-06-01 10:20:00`, or with `T`, and with up to six digits of a second.
inline bool ParseTidyTimestamp(std::string_view text, std::int64_t& micros) {
  constexpr std::size_t kWholeSeconds = 19;
  constexpr std::size_t kFractionDigits = 6;
  std::int64_t days = 0;
  std::uint64_t clock = 0;
  if (text.size() < kWholeSeconds || (text[10] != ' ' && text[10] != 'T') ||
      !tidy::ParseDay(text.data(), days) ||
      !tidy::ParsePattern(text.data() + 11, "00:00:00", 0x0000'FF00'00FF'0000, clock)) {
    return false;
  }
  const std::int64_t hour = tidy::ByteOf(clock, 0);
  const std::int64_t minute = tidy::ByteOf(clock, 3);
  const std::int64_t second = tidy::ByteOf(clock, 6);
  micros = days * kMicrosPerDay + ((hour * 60 + minute) * 60 + second) * kMicrosPerSecond;
  if (text.size() > kWholeSeconds) {
    const std::size_t digits = text.size() - kWholeSeconds - 1;
    std::int64_t fraction = 0;
    if (text[kWholeSeconds] != '.' || digits - 1 >= kFractionDigits ||
        !tidy::ParseWord(text.data() + kWholeSeconds + 1, digits, fraction)) {
      return false;
    }
    micros += fraction * tidy::kPowers[kFractionDigits - digits];
  }
  return hour < 24 && minute < 60 && second < 60;
}

/// Removes `Z` or `+02` from the end of a timestamp, and gives that offset in microseconds.
inline std::optional<std::int64_t> TakeTidyOffset(std::string_view& text) {
  constexpr std::size_t kShortest = sizeof "2022-06-01 10:20:00+02" - 1;
  constexpr std::int64_t kMaxHours = 15;
  if (text.ends_with('Z')) {
    text.remove_suffix(1);
    return 0;
  }
  const char sign = text.size() < kShortest ? '\0' : text[text.size() - 3];
  std::int64_t hours = 0;
  if ((sign != '+' && sign != '-') || !tidy::ParseDigits(text.substr(text.size() - 2), hours) ||
      hours > kMaxHours) {
    return std::nullopt;
  }
  text.remove_suffix(3);
  return (sign == '-' ? -hours : hours) * 60 * 60 * kMicrosPerSecond;
}

/// `true`, `false`, `t`, `f`, `1` or `0`.
inline bool ParseTidyBoolean(std::string_view text, std::int64_t& value) {
  value = text == "true" || text == "t" || text == "1" ? 1 : 0;
  return value == 1 || text == "false" || text == "f" || text == "0";
}

}  // namespace orrery::sources
