// extract and date_part.

#include <algorithm>
#include <array>
#include <limits>

#include "engine/expression/cast_kernel.h"
#include "engine/expression/zone_conversion.h"
#include "engine/functions/registry.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/text_cursor.h"
#include "proto/types/time_unit.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

using Integer = std::int64_t;

struct Moment {
  Integer instant;
  Integer local;

  [[nodiscard]] Integer days() const { return FloorDivide(local, kMicrosPerDay); }
  [[nodiscard]] CivilDate date() const { return CivilFromDays(days()); }
  [[nodiscard]] Integer within(Integer period) const { return FloorModulo(local, period); }
  [[nodiscard]] Integer offset() const { return local - instant; }
};

/// There is no year 0, and no century 0.
Integer Ordinal(Integer year, Integer span) {
  return FloorDivide(year - 1, span) + (year > 0 ? 1 : 0);
}

struct TimeField {
  std::string_view name;
  /// The field is the same for all moments in a step of this length.
  Integer step;
  Integer (*of_moment)(Moment);
  Integer (*of_interval)(Interval) = nullptr;
  /// It grows with time, rather than coming round again.
  bool rising = false;
  int scale = 0;
};

Integer IntervalEpoch(Interval interval) {
  // A year is 365.25 days here.
  const Int128 quarter_days =
      Int128{interval.months / 12} * 1461 + (interval.months % 12 * 30 + Int128{interval.days}) * 4;
  const Int128 micros = quarter_days * (kMicrosPerDay / 4) + interval.micros;
  return Interval::Checked(0, 0, micros).micros;
}

Integer MicrosOfMinute(Moment moment) { return moment.within(kMicrosPerMinute); }
Integer IntervalMicros(Interval interval) { return interval.micros % kMicrosPerMinute; }

/// The first ones are in the order of `TimeUnit`.
constexpr auto kTimeFields = std::to_array<TimeField>({
    {"microsecond", 1, MicrosOfMinute, IntervalMicros},
    {"millisecond", 1, MicrosOfMinute, IntervalMicros, false, 3},
    {"second", 1, MicrosOfMinute, IntervalMicros, false, 6},
    {"minute", kMicrosPerMinute,
     [](Moment m) { return m.within(kMicrosPerHour) / kMicrosPerMinute; },
     [](Interval i) { return i.micros / kMicrosPerMinute % 60; }},
    {"hour", kMicrosPerHour, [](Moment m) { return m.within(kMicrosPerDay) / kMicrosPerHour; },
     [](Interval i) { return i.micros / kMicrosPerHour; }},
    {"day", kMicrosPerDay, [](Moment m) -> Integer { return m.date().day; },
     [](Interval i) -> Integer { return i.days; }},
    {"week", kMicrosPerDay, [](Moment m) -> Integer { return IsoWeekOf(m.days()).week; }},
    {"month", kMicrosPerDay, [](Moment m) -> Integer { return m.date().month; },
     [](Interval i) -> Integer { return i.months % 12; }},
    {"quarter", kMicrosPerDay, [](Moment m) -> Integer { return (m.date().month + 2) / 3; },
     [](Interval i) -> Integer { return i.months % 12 / 3 + 1; }},
    {"year", kMicrosPerDay, [](Moment m) { return Ordinal(m.date().year, 1); },
     [](Interval i) -> Integer { return i.months / 12; }, true},
    {"decade", kMicrosPerDay, [](Moment m) { return FloorDivide(m.date().year, 10); },
     [](Interval i) -> Integer { return i.months / 120; }, true},
    {"century", kMicrosPerDay, [](Moment m) { return Ordinal(m.date().year, 100); },
     [](Interval i) -> Integer { return i.months / 1200; }, true},
    {"millennium", kMicrosPerDay, [](Moment m) { return Ordinal(m.date().year, 1000); },
     [](Interval i) -> Integer { return i.months / 12'000; }, true},
    {"dow", kMicrosPerDay, [](Moment m) -> Integer { return IsoWeekday(m.days()) % 7; }},
    {"isodow", kMicrosPerDay, [](Moment m) -> Integer { return IsoWeekday(m.days()); }},
    {"doy", kMicrosPerDay,
     [](Moment m) { return m.days() - DaysFromCivil({m.date().year, 1, 0}); }},
    {"isoyear", kMicrosPerDay, [](Moment m) { return Ordinal(IsoWeekOf(m.days()).year, 1); },
     nullptr, true},
    {"epoch", 1, [](Moment m) { return m.instant; }, IntervalEpoch, true, 6},
    {"timezone", 1, [](Moment m) { return m.offset() / kMicrosPerSecond; }},
    {"timezone_hour", 1, [](Moment m) { return m.offset() / kMicrosPerHour; }},
    {"timezone_minute", 1, [](Moment m) { return m.offset() / kMicrosPerMinute % 60; }},
});

constexpr TimeField kDateEpoch{"epoch", kMicrosPerDay, [](Moment m) { return m.days() * 86'400; },
                               nullptr, true};

const TimeField& FieldNamed(std::string_view name, Type type) {
  const std::optional<TimeUnit> unit = FindTimeUnit(name);
  const auto* field = unit ? &kTimeFields[static_cast<std::size_t>(*unit)]
                           : std::ranges::find_if(kTimeFields, [&](const TimeField& known) {
                               return EqualsIgnoringCase(known.name, name);
                             });
  if (field != kTimeFields.end() && type.id == TypeId::kDate && field->name == "epoch") {
    return kDateEpoch;
  }
  if (field == kTimeFields.end() ||
      (type.id == TypeId::kInterval && field->of_interval == nullptr) ||
      (type.id == TypeId::kDate && field->step != kMicrosPerDay) ||
      (type.id == TypeId::kTimestamp && field->name.starts_with("timezone"))) {
    Fail(ErrorCode::kInvalidArgument, "The unit \"{}\" is not supported for type {}.",
         FirstCharacters(name, 40), type.ToString());
  }
  return *field;
}

/// A field of an infinite time is infinite if it is rising, and else NULL.
void FillInfinities(const TimeField& field, const Operand& times, Column& result) {
  for (std::size_t row = 0; row < result.size(); ++row) {
    const Integer time = times.column.values<Integer>()[times.PositionOf(row)];
    if (times.IsNull(row) || IsFiniteTime(time)) {
      continue;
    }
    if (!result.type().is_float()) {
      Fail(ErrorCode::kBadValue,
           "The {} of infinity is infinite, which numeric cannot hold. Test isfinite() first, or "
           "use "
           "date_part.",
           field.name);
    }
    result.mutable_nulls()[row] = 0;
    result.mutable_values<double>()[row] =
        std::numeric_limits<double>::infinity() * (time > 0 ? 1 : -1);
  }
}

Column ExtractField(const TimeField& field, const Call& call) {
  const Type subject = call.arguments[0].type();
  const Call in_units{call.arguments, call.rows, Type::Numeric(kMaxInt64Digits, field.scale)};
  if (subject.id == TypeId::kInterval) {
    const auto of_packed = [&](Int128 packed) {
      return field.of_interval(Interval::Unpack(packed));
    };
    return Convert(MapRows<Int128>(in_units, of_packed), call.type);
  }
  if (field.name == "epoch" && subject.is_timestamp() &&
      std::ranges::all_of(call.arguments[0].column.values<Integer>(),
                          [](Integer time) { return IsFiniteTime(time); })) {
    return Convert(call.arguments[0].Expanded(call.rows).WithType(in_units.type), call.type);
  }
  WallClock clock(ZoneFor(subject, call.zone));
  const Integer micros_per_unit = subject.is_timestamp() ? 1 : kMicrosPerDay;
  bool saw_infinity = false;
  // Neighbouring rows are often of one day.
  std::optional<Integer> last_day;
  Integer last_value = 0;
  const auto of_time = [&](Integer time) -> std::optional<Integer> {
    if (!IsFiniteTime(time)) {
      saw_infinity = true;
      return std::nullopt;
    }
    const Moment moment{time * micros_per_unit, clock.ToLocal(time * micros_per_unit)};
    if (field.step != kMicrosPerDay || moment.days() != last_day) {
      last_day = moment.days();
      last_value = field.of_moment(moment);
    }
    return last_value;
  };
  Column result = Convert(MapRows<Integer>(in_units, of_time), call.type);
  if (saw_infinity && field.rising) {
    FillInfinities(field, call.arguments[0], result);
  }
  return result;
}

Prepared PrepareDatePart(const Preparation& preparation) {
  const Type subject = preparation.subject;
  const TimeField& field = FieldNamed(preparation.settings[0].As<std::string_view>(), subject);
  const absl::TimeZone zone = ZoneFor(subject, preparation.zone);
  return {[&field](const Call& call) { return ExtractField(field, call); },
          {subject.is_timestamp() ? field.step : 1, field.rising, zone}};
}

Prepared PrepareExtract(const Preparation& preparation) {
  const TimeField& field =
      FieldNamed(preparation.settings[0].As<std::string_view>(), preparation.subject);
  Prepared prepared = PrepareDatePart(preparation);
  const int digits = field.scale == 6 && field.rising ? 19 : (field.name == "epoch" ? 13 : 10);
  prepared.type = Type::Numeric(digits, field.scale);
  return prepared;
}

}  // namespace

void AddTimeFields(FunctionRegistry& registry) {
  using namespace parameters;
  for (const Parameter time : {kTimestampTz, kTimestamp, kDate, kInterval}) {
    registry.AddPrepared("extract", {kTextSetting, time}, Type::Numeric(kMaxNumericDigits, 6),
                         PrepareExtract);
  }
  for (const Parameter time : {kTimestampTz, kTimestamp, kInterval}) {
    registry.AddPrepared("date_part", {kTextSetting, time}, kDoubleType, PrepareDatePart);
  }
  registry.AddExpanded(
      "date_part", {kText, kDate}, [](ExpressionList arguments, const ExpressionContext& context) {
        return MakeCall("date_part",
                        {arguments[0], MakeCast(arguments[1], kTimestampType, context)}, context);
      });
}

}  // namespace orrery
