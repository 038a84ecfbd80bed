// date_trunc and date_bin.

#include <algorithm>
#include <numeric>

#include "engine/expression/zone_conversion.h"
#include "engine/functions/registry.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/time_unit.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

TimeUnit TruncationUnit(const Preparation& preparation) {
  const auto name = preparation.settings[0].As<std::string_view>();
  const std::optional<TimeUnit> unit = FindTimeUnit(name);
  if (!unit || (unit == TimeUnit::kWeek && preparation.subject.id == TypeId::kInterval)) {
    Fail(ErrorCode::kInvalidArgument, "The unit \"{}\" is not supported for type {}.",
         FirstCharacters(name, 40), preparation.subject.ToString());
  }
  return *unit;
}

/// Requires: a day or more.
std::int64_t FirstDayOf(TimeUnit unit, std::int64_t day) {
  if (unit <= TimeUnit::kWeek) {
    return unit == TimeUnit::kDay ? day : day - IsoWeekday(day) + 1;
  }
  // Centuries and millennia begin in a year that ends in 1.
  const int first_month = unit >= TimeUnit::kCentury ? 12 : 0;
  const CivilDate date = CivilFromDays(day);
  std::int64_t months = date.year * 12 + date.month - 1;
  months -= FloorModulo(months - first_month, MonthsIn(unit));
  return DaysFromCivil({FloorDivide(months, 12), static_cast<int>(FloorModulo(months, 12)) + 1, 1});
}

Column TruncateTimes(const Call& call, TimeUnit unit, absl::TimeZone zone) {
  WallClock clock(zone);
  if (unit < TimeUnit::kDay) {
    // The result keeps the offset of its argument, so a repeated hour makes two buckets.
    return MapRows<std::int64_t>(call, [&, step = MicrosIn(unit)](std::int64_t time) {
      return IsFiniteTime(time) ? time - FloorModulo(clock.ToLocal(time), step) : time;
    });
  }
  std::int64_t last_day = kTimeInfinity;
  std::int64_t last_start = 0;
  return MapRows<std::int64_t>(call, [&](std::int64_t time) {
    if (!IsFiniteTime(time)) {
      return time;
    }
    if (const std::int64_t day = FloorDivide(clock.ToLocal(time), kMicrosPerDay); day != last_day) {
      last_day = day;
      last_start = clock.ToInstant(DateToTimestamp(FirstDayOf(unit, day)));
    }
    return last_start;
  });
}

Prepared PrepareTruncation(const Preparation& preparation) {
  const TimeUnit unit = TruncationUnit(preparation);
  const absl::TimeZone zone = preparation.settings.size() > 1
                                  ? TimeZoneArgument(preparation.settings[1].As<std::string_view>())
                                  : ZoneFor(preparation.subject, preparation.zone);
  return {[=](const Call& call) { return TruncateTimes(call, unit, zone); },
          {MicrosIn(std::min(unit, TimeUnit::kDay)), true, zone}};
}

Int128 TruncateInterval(Interval interval, TimeUnit unit) {
  if (unit >= TimeUnit::kMonth) {
    return Interval{interval.months - interval.months % MonthsIn(unit)}.Pack();
  }
  interval.micros = unit == TimeUnit::kDay ? 0 : interval.micros - interval.micros % MicrosIn(unit);
  return interval.Pack();
}

Prepared PrepareIntervalTruncation(const Preparation& preparation) {
  return {[unit = TruncationUnit(preparation)](const Call& call) {
    return MapRows<Int128>(
        call, [=](Int128 packed) { return TruncateInterval(Interval::Unpack(packed), unit); });
  }};
}

Prepared PrepareBin(const Preparation& preparation) {
  const auto packed = preparation.settings[0].As<Int128>();
  const auto origin = preparation.settings[1].As<std::int64_t>();
  const std::int64_t stride = IntervalLength(packed);
  if (Interval::Unpack(packed).months != 0 || stride <= 0 || !IsFiniteTime(origin)) {
    Fail(ErrorCode::kInvalidArgument,
         "date_bin needs a finite origin, and a stride that is greater than zero and has no months "
         "or years. For those, use date_trunc.");
  }
  const std::int64_t phase = FloorModulo(origin, stride);
  const auto bin = [=](std::int64_t time) {
    if (!IsFiniteTime(time)) {
      return time;
    }
    const std::int64_t past = FloorModulo(time, stride) - phase;
    return CheckedTimestamp(Int128{time} - (past < 0 ? past + stride : past));
  };
  return {[=](const Call& call) { return MapRows<std::int64_t>(call, bin); },
          {std::gcd(stride, phase), true}};
}

}  // namespace

void AddTimeBuckets(FunctionRegistry& registry) {
  using namespace parameters;
  for (const Parameter time : {kTimestampTz, kTimestamp}) {
    registry.AddPrepared("date_trunc", {kTextSetting, time}, time.type, PrepareTruncation);
    registry.AddPrepared("date_bin", {Setting(kInterval), time, Setting(time)}, time.type,
                         PrepareBin);
  }
  registry.AddPrepared("date_trunc", {kTextSetting, kTimestampTz, kTextSetting}, kTimestampTzType,
                       PrepareTruncation);
  registry.AddPrepared("date_trunc", {kTextSetting, kInterval}, kIntervalType,
                       PrepareIntervalTruncation);
}

}  // namespace orrery
