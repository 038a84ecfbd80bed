// to_date and to_timestamp.

#include <algorithm>

#include "engine/functions/registry.h"
#include "engine/functions/time_pattern.h"
#include "engine/functions/time_reading.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

/// The time that a text's fields stand for. Those that it lacks are as at the start of 1 BC.
class ParsedTime {
 public:
  ParsedTime(std::string_view text, std::span<const TimeToken> tokens)
      : text_(text), fields_(ReadByPattern(text, tokens)) {
    days_ = Days();
    micros_of_day_ = MicrosOfDay();
  }

  [[nodiscard]] std::int64_t days() const { return days_; }

  [[nodiscard]] std::int64_t Instant(absl::TimeZone zone) const {
    const std::int64_t local = days_ * kMicrosPerDay + micros_of_day_;
    if (!fields_.zone_sign) {
      return Rounded(LocalToInstant(local, zone));
    }
    const std::int64_t minutes = Below(kZoneHours, 16) * 60 + Below(kZoneMinutes, 60);
    return Rounded(local - *fields_.zone_sign * minutes * kMicrosPerMinute);
  }

 private:
  using enum TimePart;

  void Check(bool in_range) const {
    if (!in_range) {
      Fail(sqlstate::kDatetimeOutOfRange, "A date or time field is out of range in \"{}\".",
           FirstCharacters(text_, 80));
    }
  }

  [[nodiscard]] std::int64_t Below(TimePart part, std::int64_t end) const {
    Check(fields_[part] >= 0 && fields_[part] < end);
    return fields_[part];
  }

  [[nodiscard]] std::int64_t Year() const {
    const std::int64_t sign = fields_[kEra] == 1 ? -1 : 1;
    const std::int64_t century = sign * fields_[kCentury];
    std::int64_t year = sign * fields_[kYear];
    if (century != 0 && (year == 0 || fields_.year_within_century)) {
      // A century's years run from 1 to 100, so without a year it starts in 1, or in 100 BC.
      const std::int64_t within =
          year == 0 ? (century > 0 ? 1 : 100) : (fields_[kYear] + 99) % 100 + 1;
      year = century > 0 ? (century - 1) * 100 + within : (century + 1) * 100 - within;
    }
    return year < 0 ? year + 1 : year;
  }

  [[nodiscard]] std::int64_t DaysByIsoWeeks(std::int64_t year) const {
    const std::int64_t week = Below(kWeekOfYear, 54);
    const std::int64_t day_of_year =
        week == 0 ? Below(kDayOfYear, 372)
                  : (week - 1) * 7 + std::max<std::int64_t>(Below(kIsoWeekday, 8), 1);
    Check(IsValidDate({year, 12, 31}));
    const std::int64_t fourth = DaysFromCivil({year, 1, 4});
    return CheckedDate(day_of_year == 0 ? fourth - 3 : fourth - IsoWeekday(fourth) + day_of_year);
  }

  [[nodiscard]] std::int64_t Days() const {
    if (fields_[kJulianDay] != 0) {
      return CheckedDate(fields_[kJulianDay] + kMinDay);
    }
    if (fields_[kDayOfYear] != 0 && fields_[kYear] == 0 && fields_[kCentury] == 0) {
      Fail(ErrorCode::kBadValue, "\"{}\" has a day of the year, but no year.",
           FirstCharacters(text_, 80));
    }
    CivilDate date{Year(), 1, 1};
    if (fields_.iso_weeks) {
      return DaysByIsoWeeks(date.year);
    }
    const std::int64_t week = Below(kWeekOfYear, 54);
    const std::int64_t day_of_year = week != 0 ? week * 7 - 6 : Below(kDayOfYear, 367);
    if (day_of_year != 0) {
      const std::int64_t year = date.year;
      Check(IsValidDate(date));
      date = CivilFromDays(DaysFromCivil(date) + day_of_year - 1);
      Check(date.year == year);
    }
    const std::int64_t day =
        fields_[kWeekOfMonth] != 0 ? Below(kWeekOfMonth, 6) * 7 - 6 : Below(kDay, 32);
    date.month = Below(kMonth, 13) > 1 ? static_cast<int>(fields_[kMonth]) : date.month;
    date.day = day > 1 ? static_cast<int>(day) : date.day;
    Check(IsValidDate(date));
    return DaysFromCivil(date);
  }

  [[nodiscard]] std::int64_t MicrosOfDay() const {
    const std::int64_t of_day = Below(kSecondOfDay, 86'400);
    const auto field = [&](TimePart part, std::int64_t end, std::int64_t otherwise) {
      return fields_[part] != 0 ? Below(part, end) : otherwise;
    };
    std::int64_t hour = field(kHour24, 24, of_day / 3600);
    if (fields_.twelve_hour_clock) {
      Check(hour >= 1 && hour <= 12);
      hour = hour % 12 + fields_[kMeridiem] * 12;
    }
    const std::int64_t seconds =
        (hour * 60 + field(kMinute, 60, of_day / 60 % 60)) * 60 + field(kSecond, 60, of_day % 60);
    return seconds * kMicrosPerSecond + Below(kFraction, kMicrosPerSecond);
  }

  /// As in PostgreSQL, a half goes away from the start of the year 2000.
  [[nodiscard]] std::int64_t Rounded(std::int64_t instant) const {
    constexpr std::int64_t kYear2000 = 946'684'800 * kMicrosPerSecond;
    const auto step = static_cast<std::int64_t>(kPowersOfTen[6 - fields_.fraction_digits]);
    const std::int64_t half = instant >= kYear2000 ? step / 2 : (step - 1) / 2;
    return CheckedTimestamp(FloorDivide(instant + half, step) * step);
  }

  std::string_view text_;
  ReadFields fields_;
  std::int64_t days_ = 0;
  std::int64_t micros_of_day_ = 0;
};

Prepared PrepareTimeParsing(const Preparation& preparation) {
  const auto tokens = ParseTimePattern(preparation.settings[0].As<std::string_view>());
  for (const TimeToken& token : tokens) {
    using enum TimePart;
    if (token.part == kZoneName || token.part == kZoneOffset) {
      Fail(ErrorCode::kUnsupported, "The pattern {} is supported only in to_char. Use TZH:TZM.",
           token.text);
    }
  }
  return {[=](const Call& call) {
    return MapRows<std::string_view>(call, [&](std::string_view text) {
      const ParsedTime time(text, tokens);
      return call.type == kDateType ? time.days() : time.Instant(call.zone);
    });
  }};
}

}  // namespace

void AddTimeParsing(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddPrepared("to_date", {kText, kTextSetting}, kDateType, PrepareTimeParsing);
  registry.AddPrepared("to_timestamp", {kText, kTextSetting}, kTimestampTzType, PrepareTimeParsing);
}

}  // namespace orrery
