#include "proto/types/value_loss.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <limits>
#include <optional>

#include "proto/types/array_text.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/time_text.h"
#include "proto/types/utf8.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

/// Whether a digit other than 0 lies more than `scale` places after the point.
bool HasMorePlaces(std::string_view number, int scale) {
  const std::string_view digits = number.substr(0, number.find_first_of("eE"));
  std::string_view power = number.substr(std::min(digits.size() + 1, number.size()));
  power.remove_prefix(power.starts_with('+') ? 1 : 0);
  int exponent = 0;
  std::from_chars(power.data(), power.data() + power.size(), exponent);
  const std::size_t last = digits.find_last_of("123456789");
  const std::size_t point = std::min(digits.find('.'), digits.size());
  const auto places = static_cast<std::int64_t>(last - point) + (last < point ? 1 : 0);
  return last != digits.npos && places - exponent > scale;
}

/// Whether `number` is whole, has no exponent, and would become another number as a `Float`.
template <typename Float>
bool ChangesAs(std::string_view number) {
  number.remove_prefix(std::min(number.find_first_not_of("+-0"), number.size()));
  const std::string_view whole = number.substr(0, number.find('.'));
  Float value = 0;
  if (whole.size() <= std::numeric_limits<Float>::digits10 ||
      !std::ranges::all_of(whole, IsDigit) ||
      number.find_first_not_of(".0", whole.size()) != number.npos ||
      std::from_chars(whole.begin(), whole.end(), value).ec != std::errc{}) {
    return false;
  }
  std::array<char, std::numeric_limits<Float>::max_exponent10 + 1> buffer{};
  const auto printed = [&](std::chars_format format) {
    return std::string(buffer.data(),
                       std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  };
  // Programs write a float as its fewest digits, then zeros and `.0`.
  std::string shortest = printed(std::chars_format::scientific);
  std::erase(shortest, '.');
  shortest.resize(shortest.find('e'));
  shortest.resize(whole.size(), '0');
  return whole != printed(std::chars_format::fixed) && (whole == number || whole != shortest);
}

bool IsFinerThan(Type type, std::string_view text) {
  const std::size_t kept_characters = 1 + kMicrosecondDigits - type.dropped_digits;
  const std::size_t point = text.find('.', text.find(':'));
  if (point == text.npos) {
    return false;
  }
  const std::string_view fraction =
      text.substr(point, text.find_first_not_of("0123456789", point + 1) - point);
  return fraction.find_first_not_of('0', kept_characters) != fraction.npos;
}

std::string WouldLose(std::string_view what, Type type) {
  return fmt::format(
      "has {} that {} cannot hold. Change the column's type, or pass --round (a client's option "
      "round).",
      what, type.ToString());
}

}  // namespace

std::string WhyInexact(std::string_view text, Type type, bool round) {
  if (type.is_exact_number()) {
    return !round && HasMorePlaces(TrimSpaces(text), type.scale) && ParseDecimal(text, type.scale)
               ? WouldLose("decimal places", type)
               : "";
  }
  if (type.is_float() && !round) {
    const auto changes = type == kRealType ? ChangesAs<float> : ChangesAs<double>;
    return changes(TrimSpaces(text)) ? WouldLose("digits", type) : "";
  }
  if (type.is_array()) {
    const std::optional<Column> texts = SplitArrayText(text);
    std::string loss;
    for (std::size_t row = 0; texts && row < texts->size() && loss.empty(); ++row) {
      loss = texts->IsNull(row)
                 ? ""
                 : WhyInexact(texts->values<std::string_view>()[row], type.element(), round);
    }
    return loss;
  }
  // SQL counts seconds, but pandas writes milliseconds and a workbook days.
  if (type == kIntervalType && ParseDecimal(TrimSpaces(text), 9).value_or(0) != 0) {
    return "has no unit. Write one, as in \"90 min\", or load the column as a number and multiply "
           "it by an interval.";
  }
  if (!type.is_time() && type.id != TypeId::kTime) {
    return "";
  }
  if (type.id == TypeId::kTime) {
    const std::string dated = fmt::format("2000-01-01 {}", text);
    if (ParseTimeOfDay(text) && ParseTimestamp(text) && text.find(':') != text.npos) {
      return fmt::format("has a date, which {} cannot hold. Make the column timestamp.",
                         type.ToString());
    }
    if (ParseTimestamp(dated) != ParseTimestampTz(dated, absl::UTCTimeZone())) {
      return fmt::format("has a time zone, which {} cannot hold. Make the column text.",
                         type.ToString());
    }
  } else if (type.id != TypeId::kTimestampTz) {
    const std::optional<std::int64_t> local = ParseTimestamp(text);
    if (local && local != ParseTimestampTz(text, absl::UTCTimeZone())) {
      return fmt::format("has a time zone, which {} cannot hold. Make the column timestamptz.",
                         type.ToString());
    }
    if (local && type.id == TypeId::kDate && IsFiniteTime(*local) && *local % kMicrosPerDay != 0 &&
        !round) {
      return WouldLose("a time of day", type);
    }
  }
  return round || !IsFinerThan(type, text)
             ? ""
             : WouldLose(type.dropped_digits == 0 ? "a fraction of a microsecond"
                                                  : "a fraction of a second",
                         type);
}

std::string WithPlainOffset(std::string_view time) {
  constexpr std::size_t kNameSize = 3;
  std::string text(time);
  const std::size_t sign = time.find_last_of("+-");
  const std::string_view before = time.substr(0, time.substr(0, sign).find_last_not_of(' ') + 1);
  if (sign == time.npos || before.size() <= kNameSize) {
    return text;
  }
  const std::string_view name = before.substr(before.size() - kNameSize);
  if ((EqualsIgnoringCase(name, "UTC") || EqualsIgnoringCase(name, "GMT")) &&
      before[before.size() - kNameSize - 1] != '/') {
    text.erase(before.size() - kNameSize, sign - before.size() + kNameSize);
  }
  return text;
}

std::string WhyZoneIsNeeded(Type type) {
  return fmt::format(
      "has a time zone, which {} cannot hold. Make the column timestamptz, or name the zone to "
      "convert it to with --time-zone (a client's option time_zone).",
      type.ToString());
}

void AppendLoadedText(std::string_view text, absl::TimeZone zone, bool round, Column& column) {
  constexpr std::size_t kShownCharacters = 80;
  const Type type = column.type();
  if (const std::string loss = WhyInexact(text, type, round); !loss.empty()) {
    Fail(ErrorCode::kBadValue, "\"{}\" {}", FirstCharacters(text, kShownCharacters), loss);
  }
  if (type.id == TypeId::kTimestampTz ? AppendParsedValue(WithPlainOffset(text), zone, column)
                                      : AppendParsedValue(text, zone, column)) {
    return;
  }
  // SQL reads no integer with a point in it, but a load does.
  const std::optional<Int128> whole = type.is_integer() ? ParseDecimal(text, 0) : std::nullopt;
  if (!whole) {
    FailToParse(text, type);
  }
  if (!RangeOf(type).Contains(*whole)) {
    Fail(sqlstate::kNumberOutOfRange, "\"{}\" is out of range for {}.",
         FirstCharacters(text, kShownCharacters), type.ToString());
  }
  column.Append(static_cast<std::int64_t>(*whole));
}

}  // namespace orrery
