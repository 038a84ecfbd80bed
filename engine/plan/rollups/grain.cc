#include "engine/plan/rollups/grain.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/expression/row_kernel.h"
#include "proto/types/calendar.h"
#include "proto/types/time_unit.h"

namespace orrery::planning {
namespace {

struct GrainFacts {
  std::string_view name;
  /// For months and years, a day.
  std::int64_t micros;
};

constexpr auto kGrains = std::to_array<GrainFacts>({{"", 1},
                                                    {"second", kMicrosPerSecond},
                                                    {"minute", kMicrosPerMinute},
                                                    {"5 minutes", 5 * kMicrosPerMinute},
                                                    {"15 minutes", 15 * kMicrosPerMinute},
                                                    {"hour", kMicrosPerHour},
                                                    {"day", kMicrosPerDay},
                                                    {"month", kMicrosPerDay},
                                                    {"year", kMicrosPerDay}});

std::int64_t MicrosOf(Grain grain) { return kGrains[static_cast<std::size_t>(grain)].micros; }
std::int64_t UnitsPerDay(Type type) { return type.is_timestamp() ? kMicrosPerDay : 1; }
std::int64_t UnitsOf(Grain grain, Type type) { return type.is_timestamp() ? MicrosOf(grain) : 1; }

template <typename Predicate>
Grain CoarsestGrain(Grain from, Predicate fits) {
  while (from != Grain::kExact && !fits(from)) {
    from = static_cast<Grain>(static_cast<int>(from) - 1);
  }
  return from;
}

Grain AlignmentOf(std::int64_t time, Type type) {
  return CoarsestGrain(Grain::kYear,
                       [&](Grain grain) { return BucketStart(time, grain, type) == time; });
}

/// Of a comparison that parts times in two, the first of the later ones.
std::optional<std::int64_t> FirstLaterTime(const Expression& comparison) {
  if (comparison.kind != ExpressionKind::kCompare || comparison.compare == CompareOp::kEqual ||
      comparison.compare == CompareOp::kNotEqual) {
    return std::nullopt;
  }
  const Expression& bound = *comparison.arguments[1];
  if (comparison.arguments[0]->kind != ExpressionKind::kColumn ||
      bound.kind != ExpressionKind::kConstant || !bound.type.is_time() ||
      bound.constant.is_null() || !IsFiniteTime(bound.constant.As<std::int64_t>())) {
    return std::nullopt;
  }
  const bool is_earlier =
      comparison.compare == CompareOp::kLessEqual || comparison.compare == CompareOp::kGreater;
  return bound.constant.As<std::int64_t>() + (is_earlier ? 1 : 0);
}

/// What a call sees of its second argument, if that is no more than the month.
Grain CalendarGrainOf(const Expression& call) {
  const std::string& name = call.function->name;
  if ((name != "date_trunc" && name != "extract" && name != "date_part") ||
      !std::ranges::all_of(call.arguments.begin() + 2, call.arguments.end(), IsConstant) ||
      !IsConstant(call.arguments[0]) || IsNullConstant(call.arguments[0]) ||
      call.function->dependence.zone != absl::UTCTimeZone()) {
    return Grain::kDay;
  }
  const TimeUnit unit =
      FindTimeUnit(call.arguments[0]->constant.As<std::string_view>()).value_or(TimeUnit::kDay);
  if (unit < TimeUnit::kMonth) {
    return Grain::kDay;
  }
  return unit < TimeUnit::kYear ? Grain::kMonth : Grain::kYear;
}

/// For an expression that sees no more than the column's day. It is itself seen at `seen`.
Grain CalendarGrainSeen(const Expression& expression, ColumnId column, Grain seen) {
  if (expression.kind == ExpressionKind::kColumn) {
    return expression.column == column ? seen : Grain::kYear;
  }
  Grain inner = Grain::kDay;
  if (expression.kind == ExpressionKind::kCast && expression.type.is_time()) {
    inner = seen;
  } else if (expression.kind == ExpressionKind::kIsNull) {
    inner = Grain::kYear;
  } else if (expression.kind == ExpressionKind::kCall) {
    inner = CalendarGrainOf(expression);
  } else if (const std::optional<std::int64_t> later = FirstLaterTime(expression)) {
    inner = std::max(Grain::kDay, AlignmentOf(*later, expression.arguments[1]->type));
  }
  Grain grain = Grain::kYear;
  for (const ExpressionPtr& argument : expression.arguments) {
    grain = std::min(grain, CalendarGrainSeen(*argument, column, inner));
  }
  return grain;
}

bool IsCallOf(const Expression& expression, std::string_view name) {
  return expression.kind == ExpressionKind::kCall && expression.function->name == name;
}

/// For `floor(extract(epoch FROM t) / 3600)`, as Grafana writes a bucket: a call that is never run,
/// but says how finely that sees `t`. Null for anything else.
ExpressionPtr EpochBucketAsCall(const ExpressionPtr& floor) {
  if (!IsCallOf(*floor, "floor") || floor->arguments.back()->constant != Value::BigInt(0)) {
    return nullptr;
  }
  const Expression& quotient = *floor->arguments[0];
  if (quotient.kind != ExpressionKind::kArithmetic ||
      quotient.arithmetic != ArithmeticOp::kDivide || !quotient.type.is_floating_decimal()) {
    return nullptr;
  }
  const Expression* epoch = quotient.arguments[0].get();
  epoch = epoch->kind == ExpressionKind::kCast && epoch->type.is_floating_decimal()
              ? epoch->arguments[0].get()
              : epoch;
  const ExpressionPtr& stride = quotient.arguments[1];
  const ExpressionPtr seconds = MakeCast(stride, kIntegerType, {});
  if (!IsCallOf(*epoch, "extract") || epoch->arguments[0]->constant != Value::Text("epoch") ||
      !epoch->arguments[1]->type.is_timestamp() || IsConstant(epoch->arguments[1]) ||
      !IsConstant(seconds) || IsNullConstant(seconds) ||
      seconds->constant.As<std::int64_t>() <= 0 ||
      MakeCast(seconds, stride->type, {})->constant != stride->constant) {
    return nullptr;
  }
  const std::int64_t micros = seconds->constant.As<std::int64_t>() * kMicrosPerSecond;
  return FoldCall({.name = "bucket", .dependence = {std::gcd(micros, kMicrosPerDay)}},
                  {epoch->arguments[1]}, floor->type);
}

}  // namespace

std::string_view GrainName(Grain grain) { return kGrains[static_cast<std::size_t>(grain)].name; }

std::int64_t BucketStart(std::int64_t time, Grain grain, Type type) {
  if (grain <= Grain::kDay) {
    return time - FloorModulo(time, UnitsOf(grain, type));
  }
  const CivilDate date = CivilFromDays(FloorDivide(time, UnitsPerDay(type)));
  return DaysFromCivil({date.year, grain == Grain::kYear ? 1 : date.month, 1}) * UnitsPerDay(type);
}

std::int64_t BucketEnd(std::int64_t time, Grain grain, Type type) {
  const std::int64_t start = BucketStart(time, grain, type);
  if (grain <= Grain::kDay) {
    return start + UnitsOf(grain, type);
  }
  return BucketStart(start + (grain == Grain::kYear ? 366 : 31) * UnitsPerDay(type), grain, type);
}

ExpressionPtr BucketOf(const ExpressionPtr& column, Grain grain) {
  if (IsExact(grain, column->type)) {
    return column;
  }
  const auto kernel = [grain](const Call& call) {
    const std::int64_t earliest = kMinDay * UnitsPerDay(call.type);
    return MapRows<std::int64_t>(call, [&](std::int64_t time) {
      return IsFiniteTime(time) ? std::max(earliest, BucketStart(time, grain, call.type)) : time;
    });
  };
  return FoldCall({.name = std::string(GrainName(grain)),
                   .kernel = kernel,
                   .dependence = {UnitsOf(grain, column->type)}},
                  {column}, column->type);
}

Grain GrainSeen(const Expression& expression, const Expression& column, const ZoneStep& zone_step) {
  const std::int64_t micros =
      column.type.is_timestamp()
          ? ZonedResolution(*Rewrite(std::make_shared<Expression>(expression), EpochBucketAsCall),
                            column.column, zone_step)
          : kMicrosPerDay;
  const Grain grain =
      CoarsestGrain(Grain::kDay, [&](Grain one) { return micros % MicrosOf(one) == 0; });
  return grain == Grain::kDay ? CalendarGrainSeen(expression, column.column, Grain::kDay) : grain;
}

std::int64_t StepOfZone(absl::TimeZone zone, std::int64_t first, std::int64_t last) {
  // By then each zone follows one yearly rule for good.
  constexpr std::int64_t kSettledSeconds = 120LL * 365 * 86'400;
  constexpr std::int64_t kYearSeconds = 366LL * 86'400;
  constexpr std::int64_t kMarginSeconds = 3LL * 86'400;
  const auto seconds = [&](std::int64_t micros, std::int64_t latest) {
    return std::min(micros / kMicrosPerSecond, latest);
  };
  absl::Time time = absl::FromUnixSeconds(seconds(first, kSettledSeconds) - kMarginSeconds);
  const absl::Time end =
      absl::FromUnixSeconds(seconds(last, kSettledSeconds + kYearSeconds) + kMarginSeconds);
  std::int64_t step = std::gcd<std::int64_t>(86'400, zone.At(time).offset);
  for (absl::TimeZone::CivilTransition change; step > 1 && zone.NextTransition(time, &change);) {
    const absl::Time next = zone.At(change.to).trans;
    if (next > end) {
      break;
    }
    step =
        next > time ? std::gcd(std::gcd(step, absl::ToUnixSeconds(next)), zone.At(next).offset) : 1;
    time = next;
  }
  return step * kMicrosPerSecond;
}

Grain TimeRange::alignment() const {
  return std::min(first ? AlignmentOf(*first, column->type) : Grain::kYear,
                  end ? AlignmentOf(*end, column->type) : Grain::kYear);
}

std::vector<TimeRange> TakeTimeRanges(Conditions& conditions) {
  std::vector<TimeRange> ranges;
  for (const ExpressionPtr& condition : TakeIf(
           conditions, [](const ExpressionPtr& one) { return FirstLaterTime(*one).has_value(); })) {
    const ExpressionPtr& column = condition->arguments[0];
    auto range = std::ranges::find(ranges, column->column,
                                   [](const TimeRange& one) { return one.column->column; });
    if (range == ranges.end()) {
      range = ranges.insert(range, {column});
    }
    const std::int64_t later = *FirstLaterTime(*condition);
    if (condition->compare == CompareOp::kLess || condition->compare == CompareOp::kLessEqual) {
      range->end = std::min(later, range->end.value_or(later));
    } else {
      range->first = std::max(later, range->first.value_or(later));
    }
    range->conditions.push_back(condition);
  }
  return ranges;
}

}  // namespace orrery::planning
