// Functions that make dates, timestamps and intervals from numbers, or from another zone's clock.

#include <cmath>
#include <utility>

#include "engine/expression/zone_conversion.h"
#include "engine/functions/registry.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/time_text.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

using Integer = std::int64_t;

/// Year -1 is 1 BC.
Integer DateOfFields(Integer year, Integer month, Integer day) {
  const CivilDate date{year < 0 ? year + 1 : year, static_cast<int>(month), static_cast<int>(day)};
  if (year == 0 || date.month != month || date.day != day || !IsValidDate(date)) {
    Fail(sqlstate::kDatetimeOutOfRange, "The date {}-{:02}-{:02} is out of range.", year, month,
         day);
  }
  return DaysFromCivil(date);
}

Integer TimeOfFields(Integer hour, Integer minute, double second) {
  if (hour < 0 || hour > 24 || minute < 0 || minute > 59 || !(second >= 0 && second <= 60) ||
      (hour == 24 && (minute != 0 || second != 0))) {
    Fail(sqlstate::kDatetimeOutOfRange, "The time {}:{:02}:{:02} is out of range.", hour, minute,
         second);
  }
  return hour * kMicrosPerHour + minute * kMicrosPerMinute + std::llrint(second * 1e6);
}

Integer TimestampOfFields(Integer year, Integer month, Integer day, Integer hour, Integer minute,
                          double second) {
  const Integer time = TimeOfFields(hour, minute, second);
  return CheckedTimestamp(DateOfFields(year, month, day) * kMicrosPerDay + time);
}

Int128 IntervalOfFields(Integer years, Integer months, Integer weeks, Integer days, Integer hours,
                        Integer minutes, double seconds) {
  return Interval::Checked(Int128{years} * 12 + months, Int128{weeks} * 7 + days,
                           (Int128{hours} * 60 + minutes) * kMicrosPerMinute +
                               IntervalFromFractions(0, 0, seconds * 1e6).micros)
      .Pack();
}

Integer TimestampOfEpoch(double seconds) {
  if (std::isinf(seconds)) {
    return seconds > 0 ? kTimeInfinity : kTimeMinusInfinity;
  }
  // PostgreSQL counts from 2000, and so rounds a double's last bits as this does.
  constexpr std::int64_t kYear2000 = 946'684'800;
  const double micros = std::abs(seconds) < 1e15 ? std::rint((seconds - kYear2000) * 1e6) : 1e30;
  return CheckedTimestamp(static_cast<Int128>(micros) + kYear2000 * kMicrosPerSecond);
}

absl::TimeZone ZoneOfSetting(const Value& setting) {
  if (setting.type().id == TypeId::kText) {
    return TimeZoneArgument(setting.As<std::string_view>());
  }
  const Interval offset = Interval::Unpack(setting.As<Int128>());
  if (offset.months != 0 || offset.days != 0 || std::abs(offset.micros) >= kMicrosPerDay) {
    Fail(ErrorCode::kInvalidArgument,
         "An interval that names a time zone must be less than a day.");
  }
  return absl::FixedTimeZone(static_cast<int>(offset.micros / kMicrosPerSecond));
}

Prepared PrepareAtTimeZone(const Preparation& preparation) {
  const absl::TimeZone zone = ZoneOfSetting(preparation.settings[0]);
  const auto convert = preparation.subject.id == TypeId::kTimestampTz ? LocalTimes : Instants;
  return {[=](const Call& call) { return convert(call, zone); }, {.rising = true, .zone = zone}};
}

ExpressionPtr ExpandMakeTimestampTz(ExpressionList arguments, const ExpressionContext& context) {
  return MakeCast(MakeCall("make_timestamp", std::move(arguments), context), kTimestampTzType,
                  context);
}

/// Unlike AT TIME ZONE, make_timestamptz reads an offset as a timestamp's text does.
absl::TimeZone ZoneOfFields(std::string_view name) {
  if (const std::optional<Integer> micros_east = ParseZoneOffset(name)) {
    return absl::FixedTimeZone(static_cast<int>(*micros_east / kMicrosPerSecond));
  }
  if (name.empty() || !IsLetter(name.front())) {
    Fail(ErrorCode::kInvalidArgument,
         "\"{}\" is no time zone. Use a name such as Europe/Berlin, or an offset with its sign, "
         "such as +02:00.",
         FirstCharacters(name, 80));
  }
  return TimeZoneArgument(name);
}

Prepared PrepareMakeTimestampTz(const Preparation& preparation) {
  return {[zone = ZoneOfFields(preparation.settings[0].As<std::string_view>())](const Call& call) {
    return MapRows<Integer, Integer, Integer, Integer, Integer, double>(call, [&](auto... fields) {
      return CheckedTimestamp(LocalToInstant(TimestampOfFields(fields...), zone));
    });
  }};
}

}  // namespace

void AddTimeConstructors(FunctionRegistry& registry) {
  using namespace parameters;
  const Parameter field = kInteger;
  registry.Add("make_time", {field, field, kDouble}, kTimeType, TimeOfFields).names = {
      "hour", "min", "sec"};
  registry.Add("make_date", {field, field, field}, kDateType, DateOfFields).names = {
      "year", "month", "day"};
  std::vector<std::string_view> names = {"year", "month", "mday", "hour", "min", "sec"};
  registry
      .Add("make_timestamp", {field, field, field, field, field, kDouble}, kTimestampType,
           TimestampOfFields)
      .names = names;
  registry
      .AddExpanded("make_timestamptz", {field, field, field, field, field, kDouble},
                   ExpandMakeTimestampTz)
      .names = names;
  names.emplace_back("timezone");
  registry
      .AddPrepared("make_timestamptz", {field, field, field, field, field, kDouble, kTextSetting},
                   kTimestampTzType, PrepareMakeTimestampTz)
      .names = names;
  Function& make_interval =
      registry.Add("make_interval", {field, field, field, field, field, field, kDouble},
                   kIntervalType, IntervalOfFields);
  make_interval.defaults.assign(7, Value::BigInt(0));
  make_interval.names = {"years", "months", "weeks", "days", "hours", "mins", "secs"};
  registry.Add("to_timestamp", {kDouble}, kTimestampTzType, TimestampOfEpoch);
  registry.AddExpanded("date", {kAny},
                       [](ExpressionList arguments, const ExpressionContext& context) {
                         return MakeCast(arguments[0], kDateType, context);
                       });
  for (const Parameter zone : {kTextSetting, Setting(kInterval)}) {
    registry.AddPrepared("timezone", {zone, kTimestampTz}, kTimestampType, PrepareAtTimeZone);
    registry.AddPrepared("timezone", {zone, kTimestamp}, kTimestampTzType, PrepareAtTimeZone);
  }
}

}  // namespace orrery
