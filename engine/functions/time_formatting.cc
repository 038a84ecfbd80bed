// to_char of timestamps and intervals.

#include <algorithm>
#include <charconv>

#include "engine/expression/zone_conversion.h"
#include "engine/functions/characters.h"
#include "engine/functions/registry.h"
#include "engine/functions/time_pattern.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/time_text.h"

namespace orrery {
namespace {

/// The fields of a timestamp or of an interval.
struct ShownTime {
  CivilDate date;
  std::int64_t days = 0;
  std::int64_t micros = 0;  ///< Of the day.
  std::int64_t year = 0;    ///< As it is shown: 1 BC is 1.
  int offset_seconds = 0;
  /// Set for a timestamptz.
  std::optional<std::int64_t> instant;
};

std::int64_t YearOfEra(std::int64_t year) { return year > 0 ? year : 1 - year; }

std::int64_t LastDigits(std::int64_t year, int width) {
  return width == 4 ? year : year % static_cast<std::int64_t>(kPowersOfTen[width]);
}

std::int64_t ShownNumber(const TimeToken& token, const ShownTime& time) {
  using enum TimePart;
  const auto day_of_year = [&] { return time.days - DaysFromCivil({time.date.year, 1, 0}); };
  switch (token.part) {
    case kFraction:
      return time.micros % kMicrosPerSecond /
             static_cast<std::int64_t>(kPowersOfTen[6 - token.width]);
    case kSecond:
      return time.micros / kMicrosPerSecond % 60;
    case kSecondOfDay:
      return time.micros / kMicrosPerSecond;
    case kMinute:
      return time.micros / kMicrosPerMinute % 60;
    case kHour24:
      return time.micros / kMicrosPerHour;
    case kHour12:
      return time.micros / kMicrosPerHour % 12 == 0 ? 12 : time.micros / kMicrosPerHour % 12;
    case kDay:
      return time.date.day;
    case kWeekday:
      return IsoWeekday(time.days) % 7 + 1;
    case kIsoWeekday:
      return IsoWeekday(time.days);
    case kDayOfYear:
      return day_of_year();
    case kIsoDayOfYear:
      return (IsoWeekOf(time.days).week - 1) * 7 + IsoWeekday(time.days);
    case kJulianDay:
      return time.days - kMinDay;
    case kWeekOfMonth:
      return (time.date.day + 6) / 7;
    case kWeekOfYear:
      return (day_of_year() + 6) / 7;
    case kIsoWeek:
      return IsoWeekOf(time.days).week;
    case kMonth:
      return time.date.month;
    case kQuarter:
      return (time.date.month + 2) / 3;
    case kIsoYear:
      return LastDigits(YearOfEra(IsoWeekOf(time.days).year), token.width);
    case kCentury:
      return (time.year + 99) / 100 * (time.date.year > 0 ? 1 : -1);
    case kZoneHours:
      return std::abs(time.offset_seconds) / 3600;
    case kZoneMinutes:
      return std::abs(time.offset_seconds) / 60 % 60;
    default:
      return LastDigits(time.year, token.width);
  }
}

std::string ShownName(const TimeToken& token, const ShownTime& time, absl::TimeZone zone) {
  using enum TimePart;
  const bool dotted = token.text.ends_with('.');
  switch (token.part) {
    case kMeridiem:
      return time.micros % kMicrosPerDay < 12 * kMicrosPerHour ? (dotted ? "A.M." : "AM")
                                                               : (dotted ? "P.M." : "PM");
    case kEra:
      return time.date.year > 0 ? (dotted ? "A.D." : "AD") : (dotted ? "B.C." : "BC");
    case kWeekdayName:
      return std::string(WeekdayName(IsoWeekday(time.days)).substr(0, token.width));
    case kMonthName:
      return std::string(MonthName(time.date.month).substr(0, token.width));
    case kRomanMonth:
      return std::string(RomanMonth(time.date.month));
    case kZoneName:
      return time.instant ? zone.At(absl::FromUnixMicros(*time.instant)).zone_abbr : "";
    default:
      std::string offset;
      AppendZoneOffset(time.offset_seconds / 60 * 60, offset);
      return token.padded || offset[1] != '0' ? offset : offset.erase(1, 1);
  }
}

void AppendName(const TimeToken& token, const std::string& name, std::string& text) {
  const bool starts_upper = token.text[0] < 'a';
  text += !starts_upper ? ToLowerCase(name) : (token.text[1] < 'a' ? ToUpperCase(name) : name);
  text.append(token.padded ? std::max(token.width - static_cast<int>(name.size()), 0) : 0, ' ');
}

void AppendNumber(const TimeToken& token, const ShownTime& time, std::string& text) {
  const std::int64_t number = ShownNumber(token, time);
  if (token.part == TimePart::kZoneHours) {
    text += time.offset_seconds < 0 ? '-' : '+';
  }
  const bool padded = token.padded || token.part == TimePart::kFraction ||
                      token.part == TimePart::kYearWithComma || token.part > TimePart::kEra;
  char digits[20];
  char* end = std::to_chars(digits, digits + sizeof(digits), std::abs(number)).ptr;
  text.append(number < 0 ? 1 : 0, '-');
  text.append(padded ? std::max<std::ptrdiff_t>(token.width - (end - digits), 0) : 0, '0')
      .append(digits, end);
  if (token.part == TimePart::kYearWithComma && text.size() > 3) {
    text.insert(text.size() - 3, ",");
  }
  if (!token.ordinal.empty() && token.part != TimePart::kZoneHours &&
      token.part != TimePart::kZoneMinutes) {
    text += token.ordinal == "TH" ? ToUpperCase(OrdinalSuffix(number)) : OrdinalSuffix(number);
  }
}

/// An empty pattern gives NULL.
std::optional<std::string> ShowTime(const std::vector<TimeToken>& tokens, const ShownTime& time,
                                    absl::TimeZone zone) {
  std::string text;
  for (const TimeToken& token : tokens) {
    if (token.part == TimePart::kLiteral) {
      text += token.text;
    } else if (token.is_name()) {
      AppendName(token, ShownName(token, time, zone), text);
    } else if (token.part != TimePart::kFixedFormat) {
      AppendNumber(token, time, text);
    }
  }
  return tokens.empty() ? std::nullopt : std::optional(std::move(text));
}

std::int64_t FinestStep(const std::vector<TimeToken>& tokens) {
  using enum TimePart;
  TimePart finest = kLiteral;
  for (const TimeToken& token : tokens) {
    finest = std::min(finest, token.part);
  }
  if (finest < kMinute) {
    return finest == kFraction ? 1 : kMicrosPerSecond;
  }
  return finest == kMinute ? kMicrosPerMinute : (finest < kDay ? kMicrosPerHour : kMicrosPerDay);
}

Prepared PrepareTimestampText(const Preparation& preparation) {
  const auto tokens = ParseTimePattern(preparation.settings[0].As<std::string_view>());
  const bool has_zone = preparation.subject.id == TypeId::kTimestampTz;
  const absl::TimeZone zone = ZoneFor(preparation.subject, preparation.zone);
  const auto kernel = [=](const Call& call) {
    WallClock clock(zone);
    return MapRows<std::int64_t>(call, [&](std::int64_t instant) -> std::optional<std::string> {
      if (!IsFiniteTime(instant)) {
        return std::nullopt;
      }
      const std::int64_t local = clock.ToLocal(instant);
      const std::int64_t days = TimestampToDate(local);
      const CivilDate date = CivilFromDays(days);
      return ShowTime(tokens,
                      {date, days, local - days * kMicrosPerDay, YearOfEra(date.year),
                       static_cast<int>((local - instant) / kMicrosPerSecond),
                       has_zone ? std::optional(instant) : std::nullopt},
                      zone);
    });
  };
  return {kernel, {.resolution = FinestStep(tokens), .zone = zone}};
}

Prepared PrepareIntervalText(const Preparation& preparation) {
  const auto tokens = ParseTimePattern(preparation.settings[0].As<std::string_view>());
  for (const TimeToken& token : tokens) {
    using enum TimePart;
    if (token.part > kDay && token.part != kMonth && token.part != kYear &&
        token.part < kFixedFormat) {
      Fail(ErrorCode::kInvalidArgument, "The pattern {} is not supported for an interval.",
           token.text);
    }
  }
  return {[=](const Call& call) {
    return MapRows<Int128>(call, [&](Int128 packed) {
      const Interval interval = Interval::Unpack(packed);
      return ShowTime(tokens,
                      {.date = {0, interval.months % 12, interval.days},
                       .micros = interval.micros,
                       .year = interval.months / 12},
                      call.zone);
    });
  }};
}

}  // namespace

void AddTimeFormatting(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddPrepared("to_char", {kTimestampTz, kTextSetting}, kTextType, PrepareTimestampText);
  registry.AddPrepared("to_char", {kTimestamp, kTextSetting}, kTextType, PrepareTimestampText);
  registry.AddPrepared("to_char", {kInterval, kTextSetting}, kTextType, PrepareIntervalText);
}

}  // namespace orrery
