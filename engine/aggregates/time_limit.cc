#include "engine/aggregates/time_limit.h"

#include <utility>

#include "engine/expression/folding.h"
#include "engine/functions/calls.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"

namespace orrery {

ExpressionPtr BindTimeLimit(std::string_view function, const ExpressionPtr& time,
                            ExpressionPtr length, const ExpressionContext& context) {
  const Type type = time->type;
  if (!type.is_time() && !type.is_integer()) {
    Fail(ErrorCode::kInvalidArgument,
         "{} needs a time that is a timestamp, a date or an integer, not {}. Cast it to one.",
         function, type.ToString());
  }
  const bool counts_units =
      type.is_integer() || (type.id == TypeId::kDate && length->type.is_integer());
  if (!length->untyped &&
      !(counts_units ? length->type.is_integer() : length->type.id == TypeId::kInterval)) {
    Fail(ErrorCode::kInvalidArgument,
         "With a time of type {}, the first argument of {} must be {}, not {}.", type.ToString(),
         function,
         counts_units ? "an integer in the same unit" : "an interval such as '30 minutes'",
         length->type.ToString());
  }
  const bool is_described = length->inferred_type != nullptr;
  length = MakeCast(std::move(length), counts_units ? kBigIntType : kIntervalType, context);
  if (is_described) {
    return MakeConstant(Value::BigInt(0));
  }
  if (!IsConstant(length) || length->constant.is_null()) {
    Fail(ErrorCode::kInvalidArgument, "The first argument of {} must be a constant, and not NULL.",
         function);
  }
  const Interval interval = counts_units ? Interval{.micros = length->constant.As<std::int64_t>()}
                                         : Interval::Unpack(length->constant.As<Int128>());
  if (interval.months < 0 || interval.days < 0 || interval.micros < 0) {
    Fail(ErrorCode::kInvalidArgument, "The first argument of {} cannot be negative in any part.",
         function);
  }
  if (counts_units) {
    return length;
  }
  const bool days_vary = type.id == TypeId::kTimestampTz && context.zone != absl::UTCTimeZone();
  if (interval.months > 0 || (interval.days > 0 && days_vary)) {
    return MakeCast(MakeOperator("+", time, length, context), type.unlimited(), context);
  }
  const std::int64_t micros = IntervalLength(length->constant.As<Int128>());
  return MakeConstant(Value::BigInt(type.id == TypeId::kDate ? micros / kMicrosPerDay : micros));
}

TimeLimit::TimeLimit(const Expression& time, const Expression& limit)
    : is_fixed_(!limit.type.is_time()),
      length_(is_fixed_ ? limit.constant.As<std::int64_t>() : 0),
      latest_(time.type.is_time() ? kTimeInfinity - 1 : kTimeInfinity) {}

Column TimeLimit::DeadlinesOf(const Column& times, const Column& limits) const {
  if (!is_fixed_) {
    return limits;
  }
  Column deadlines = Column::Uninitialized(times.type(), times.size());
  std::ranges::transform(times.values<std::int64_t>(),
                         deadlines.mutable_values<std::int64_t>().begin(),
                         [limit = *this](std::int64_t time) { return limit.DeadlineOf(time); });
  return deadlines;
}

}  // namespace orrery
