#include <algorithm>
#include <optional>
#include <utility>

#include "engine/expression/arithmetic_kernel.h"
#include "engine/expression/zone_conversion.h"
#include "engine/functions/registry.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

constexpr int kMonthDays = 30;

std::int64_t AddDays(std::int64_t date, Int128 days) {
  return IsFiniteTime(date) ? CheckedDate(date + days) : date;
}

/// A day that the new month lacks becomes its last.
std::int64_t AddMonths(std::int64_t local, std::int64_t months) {
  const CivilDate date = CivilFromDays(TimestampToDate(local));
  const std::int64_t total = date.year * 12 + date.month - 1 + months;
  const std::int64_t year = FloorDivide(total, 12);
  const int month = static_cast<int>(total - year * 12) + 1;
  const Int128 days = DaysFromCivil({year, month, std::min(date.day, DaysInMonth(year, month))});
  return CheckedTimestamp(days * kMicrosPerDay + FloorModulo(local, kMicrosPerDay));
}

/// Months and days move the wall clock; the rest is elapsed time.
std::int64_t AddInterval(const Call& call, std::int64_t time, Int128 packed, int sign) {
  if (!IsFiniteTime(time)) {
    return time;
  }
  const absl::TimeZone zone = ZoneFor(call.type, call.zone);
  const Interval interval = Interval::Unpack(packed);
  if (interval.months != 0) {
    time = LocalToInstant(AddMonths(InstantToLocal(time, zone), sign * interval.months), zone);
  }
  if (interval.days != 0) {
    const Int128 local = InstantToLocal(time, zone) + Int128{interval.days} * sign * kMicrosPerDay;
    time = LocalToInstant(CheckedTimestamp(local), zone);
  }
  return CheckedTimestamp(Int128{time} + Int128{interval.micros} * sign);
}

/// None unless the interval moves every time by one distance, and all are far from the ends.
std::optional<Column> TryToMoveEvenly(const Call& call, int sign) {
  constexpr std::int64_t kMaxDays = 100'000;
  constexpr std::uint64_t kLow = (kMinDay + 2 * kMaxDays) * kMicrosPerDay;
  constexpr std::uint64_t kSpan = (kMaxDay - 2 * kMaxDays) * kMicrosPerDay - kLow;
  const Operand& length = call.arguments[1];
  if (!length.constant || length.IsNull(0)) {
    return std::nullopt;
  }
  const Int128 packed = length.column.values<Int128>()[0];
  const auto [months, days, micros] = Interval::Unpack(packed);
  if (months != 0 || days / kMaxDays != 0 || micros / kMicrosPerDay / kMaxDays != 0 ||
      (days != 0 && ZoneFor(call.type, call.zone) != absl::UTCTimeZone())) {
    return std::nullopt;
  }
  const Column times = call.arguments[0].Expanded(call.rows);
  Column result = Column::Uninitialized(call.type, call.rows);
  const std::uint64_t distance = IntervalLength(packed) * sign;
  std::uint64_t* moved = result.mutable_values<std::uint64_t>().data();
  bool is_near_end = false;
  for (const std::uint64_t time : times.values<std::uint64_t>()) {
    is_near_end |= time - kLow > kSpan;
    *moved++ = time + distance;
  }
  result.AddNullsOf(times);
  return is_near_end ? std::nullopt : std::optional(std::move(result));
}

template <int kSign>
Column MoveTimes(const Call& call) {
  if (std::optional<Column> moved = TryToMoveEvenly(call, kSign)) {
    return std::move(*moved);
  }
  return MapRows<std::int64_t, Int128>(call, [&](std::int64_t time, Int128 packed) {
    return AddInterval(call, time, packed, kSign);
  });
}

Int128 FiniteDifference(std::int64_t left, std::int64_t right) {
  if (!IsFiniteTime(left) || !IsFiniteTime(right)) {
    Fail(sqlstate::kDatetimeOutOfRange, "Cannot subtract infinite dates or timestamps.");
  }
  return Int128{left} - right;
}

Int128 PackInterval(Int128 months, Int128 days, Int128 micros) {
  return Interval::Checked(months, days, micros).Pack();
}

Int128 Elapsed(std::int64_t left, std::int64_t right) {
  const Int128 micros = FiniteDifference(left, right);
  // Dividing 64 bits is far quicker.
  if (const auto narrow = static_cast<std::int64_t>(micros); narrow == micros) {
    return Interval{0, static_cast<std::int32_t>(narrow / kMicrosPerDay), narrow % kMicrosPerDay}
        .Pack();
  }
  return PackInterval(0, micros / kMicrosPerDay, micros % kMicrosPerDay);
}

/// The difference field by field, borrowing as people count birthdays.
Int128 Age(const Call& call, std::int64_t left, std::int64_t right) {
  const int sign = FiniteDifference(left, right) < 0 ? -1 : 1;
  const absl::TimeZone zone = ZoneFor(call.arguments[0].type(), call.zone);
  const std::int64_t later = InstantToLocal(std::max(left, right), zone);
  const std::int64_t earlier = InstantToLocal(std::min(left, right), zone);
  const CivilDate to = CivilFromDays(TimestampToDate(later));
  const CivilDate from = CivilFromDays(TimestampToDate(earlier));
  std::int64_t months = (to.year - from.year) * 12 + to.month - from.month;
  std::int64_t days = to.day - from.day;
  std::int64_t micros = FloorModulo(later, kMicrosPerDay) - FloorModulo(earlier, kMicrosPerDay);
  if (micros < 0) {
    micros += kMicrosPerDay;
    --days;
  }
  if (days < 0) {
    days += DaysInMonth(from.year, from.month);
    --months;
  }
  return PackInterval(sign * months, sign * days, sign * micros);
}

Int128 SumOfIntervals(Int128 left, Int128 right, Int128 sign) {
  const Interval a = Interval::Unpack(left);
  const Interval b = Interval::Unpack(right);
  return PackInterval(a.months + sign * b.months, a.days + sign * b.days,
                      a.micros + sign * b.micros);
}

Int128 MultiplyInterval(Int128 packed, double factor) {
  const Interval interval = Interval::Unpack(packed);
  return IntervalFromFractions(interval.months * factor, interval.days * factor,
                               static_cast<double>(interval.micros) * factor)
      .Pack();
}

Int128 DivideInterval(Int128 packed, double divisor) {
  if (divisor == 0) {
    FailDivisionByZero();
  }
  const Interval interval = Interval::Unpack(packed);
  return IntervalFromFractions(interval.months / divisor, interval.days / divisor,
                               static_cast<double>(interval.micros) / divisor)
      .Pack();
}

Int128 JustifyHours(Int128 packed) {
  const Interval interval = Interval::Unpack(packed);
  const Int128 micros = Int128{interval.days} * kMicrosPerDay + interval.micros;
  return PackInterval(interval.months, micros / kMicrosPerDay, micros % kMicrosPerDay);
}

Int128 JustifyDays(Int128 packed) {
  const Interval interval = Interval::Unpack(packed);
  const Int128 days = Int128{interval.months} * kMonthDays + interval.days;
  return PackInterval(days / kMonthDays, days % kMonthDays, interval.micros);
}

Int128 JustifyInterval(Int128 packed) {
  const std::int64_t days = IntervalLength(packed) / kMicrosPerDay;
  return PackInterval(days / kMonthDays, days % kMonthDays, IntervalLength(packed) % kMicrosPerDay);
}

ExpressionPtr SwapSum(ExpressionList arguments, const ExpressionContext& context) {
  return MakeCall("+", {arguments[1], arguments[0]}, context);
}

template <char kSign>
ExpressionPtr ShiftDate(ExpressionList arguments, const ExpressionContext& context) {
  arguments[0] = MakeCast(arguments[0], kTimestampType, context);
  return MakeCall(kSign == '+' ? "+" : "-", std::move(arguments), context);
}

ExpressionPtr AgeToday(ExpressionList arguments, const ExpressionContext& context) {
  const ExpressionPtr today = MakeCall("current_date", {}, context);
  return MakeCall("age", {MakeCast(today, arguments[0]->type, context), arguments[0]}, context);
}

void AddIntervalArithmetic(FunctionRegistry& registry) {
  using namespace parameters;
  registry.Add("+", {kInterval, kInterval}, kIntervalType,
               [](Int128 a, Int128 b) { return SumOfIntervals(a, b, 1); });
  registry.Add("-", {kInterval, kInterval}, kIntervalType,
               [](Int128 a, Int128 b) { return SumOfIntervals(a, b, -1); });
  registry.Add("-", {kInterval}, kIntervalType, [](Int128 a) { return SumOfIntervals(0, a, -1); });
  registry.Add("*", {kInterval, kDouble}, kIntervalType, MultiplyInterval);
  registry.Add("*", {kDouble, kInterval}, kIntervalType,
               [](double factor, Int128 a) { return MultiplyInterval(a, factor); });
  registry.Add("/", {kInterval, kDouble}, kIntervalType, DivideInterval);
  registry.Add("justify_hours", {kInterval}, kIntervalType, JustifyHours);
  registry.Add("justify_days", {kInterval}, kIntervalType, JustifyDays);
  registry.Add("justify_interval", {kInterval}, kIntervalType, JustifyInterval);
}

}  // namespace

void AddTimeArithmetic(FunctionRegistry& registry) {
  using namespace parameters;
  using Time = std::int64_t;
  AddIntervalArithmetic(registry);
  registry.Add("+", {kDate, kInteger}, kDateType,
               [](Time date, std::int64_t days) { return AddDays(date, days); });
  registry.Add("-", {kDate, kInteger}, kDateType,
               [](Time date, std::int64_t days) { return AddDays(date, -Int128{days}); });
  registry.Add("-", {kDate, kDate}, kIntegerType, FiniteDifference);
  registry.AddExpanded("+", {kInteger, kDate}, SwapSum);
  registry.AddExpanded("+", {kDate, kInterval}, ShiftDate<'+'>);
  registry.AddExpanded("-", {kDate, kInterval}, ShiftDate<'-'>);
  for (const Parameter time : {kTimestampTz, kTimestamp}) {
    registry.AddKernel("+", {time, kInterval}, time.type, MoveTimes<1>);
    registry.AddKernel("-", {time, kInterval}, time.type, MoveTimes<-1>);
    registry.Add("-", {time, time}, kIntervalType, Elapsed);
    registry.Add("age", {time, time}, kIntervalType, Age);
    registry.AddExpanded("age", {time}, AgeToday);
  }
  for (const Parameter time : {kTimestampTz, kTimestamp, kDate}) {
    registry.AddExpanded("+", {kInterval, time}, SwapSum);
    registry.Add("isfinite", {time}, kBooleanType, IsFiniteTime);
  }
}

}  // namespace orrery
