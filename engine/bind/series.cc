#include "engine/bind/series.h"

#include <algorithm>
#include <utility>

#include "engine/bind/bind_expression.h"
#include "engine/parse/fail_at.h"
#include "proto/types/interval.h"

namespace orrery::binder {
namespace {

bool IsTimeSeries(const ExpressionList& arguments) {
  return std::ranges::any_of(arguments, [](const ExpressionPtr& argument) {
    return argument->type.is_time() || argument->type == kIntervalType;
  });
}

Type ElementType(const ExpressionList& arguments, std::size_t position) {
  if (IsTimeSeries(arguments)) {
    if (arguments.size() == 2) {
      Reject(position, "A series of times needs a step, such as INTERVAL '1 day'.");
    }
    // As in PostgreSQL, dates become the preferred type.
    const Type bounds = CommonType(std::span(arguments).first(2), kSeriesFunction);
    return bounds == kTimestampType ? kTimestampType : kTimestampTzType;
  }
  if (std::ranges::all_of(arguments, &Expression::untyped)) {
    return kBigIntType;
  }
  const Type type = CommonType(arguments, kSeriesFunction);
  if (!type.is_exact_number()) {
    Reject(position, "generate_series takes integers, numerics or times, not {}.", type.ToString());
  }
  return type;
}

bool IsZeroStep(const Value& step) {
  if (step.type() == kIntervalType) {
    return IntervalLength(step.As<Int128>()) == 0;
  }
  return step.type().physical() == Physical::kInt128 ? step.As<Int128>() == 0
                                                     : step.As<std::int64_t>() == 0;
}

}  // namespace

BoundQuery BindSeries(Binding& binding, const Environment& environment, const ast::Expr& call) {
  if (call.arguments.size() < 2 || call.arguments.size() > 3 || call.clauses) {
    Reject(call.position, "generate_series takes a first value, a last value and perhaps a step.");
  }
  ExpressionList arguments;
  for (const ast::Expr& argument : call.arguments) {
    arguments.push_back(BindRowless(binding, environment, argument, kSeriesFunction));
  }
  if (arguments.size() == 2 && !IsTimeSeries(arguments)) {
    arguments.push_back(MakeNumberLiteral("1"));
  }
  const Type type = Locating(call.position, [&] { return ElementType(arguments, call.position); });
  std::vector<Value> values;
  for (ExpressionPtr& argument : arguments) {
    const Type wanted = values.size() == 2 && type.is_time() ? kIntervalType : type;
    values.push_back(Locating(call.position, [&] {
      return ValueOf(MakeAssignmentCast(std::move(argument), wanted, binding.expressions),
                     call.position);
    }));
  }

  const ColumnId id = binding.columns.Add(std::string(kSeriesFunction), type);
  BoundQuery series{nullptr, {{std::string(kSeriesFunction), id}}};
  if (std::ranges::any_of(values, &Value::is_null)) {
    series.plan = MakePlan(ValuesNode{Batch{0, {Column(type)}}, {id}});
  } else if (IsZeroStep(values[2])) {
    Reject(call.arguments[2].position, "The step of generate_series cannot be zero.");
  } else {
    series.plan = MakePlan(SeriesNode{values[0], values[1], values[2], id, binding.context.zone});
  }
  return series;
}

}  // namespace orrery::binder
