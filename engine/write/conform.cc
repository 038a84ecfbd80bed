#include "engine/write/conform.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "engine/expression/builders.h"
#include "engine/expression/evaluator.h"
#include "engine/functions/calls.h"
#include "engine/write/value_range.h"
#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/value_loss.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

Column Cast(const Column& column, Type type, const ExpressionContext& context) {
  return Evaluator(MakeAssignmentCast(MakeColumn(ColumnId{0}, column.type()), type, context),
                   FirstColumns(1))
      .Evaluate({column.size(), {column}});
}

template <typename T, typename Test>
bool AllPass(const Column& column, Test test) {
  const auto values = column.values<T>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!column.IsNull(row) && !test(values[row])) {
      return false;
    }
  }
  return true;
}

/// Whether a cast gives what reading each value's text would, which is much slower.
bool CastIsExact(const Column& column, Type type) {
  const Type from = column.type();
  if (from.is_string()) {
    return type.is_string();
  }
  if (type.dropped_digits != 0 || (from.id == TypeId::kJson && type.is_string())) {
    return false;
  }
  if (from.is_timestamp() && type == kDateType) {
    return AllPass<std::int64_t>(
        column, [](std::int64_t time) { return time % kMicrosPerDay == 0 || !IsFiniteTime(time); });
  }
  if (from.is_float() && type.is_exact_number()) {
    // A cast keeps 15 digits of a double and 6 of a real.
    const double limit = type.is_integer() ? 0x1p63 : (from == kRealType ? 1e6 : 1e15);
    return AllPass<double>(column, [&](double value) {
      return value == std::trunc(value) && std::abs(value) < limit;
    });
  }
  if (from.is_number() && type.is_float() && from != kRealType) {
    // Up to here a float holds every whole number.
    const double limit = (type == kRealType ? 0x1p24 : 0x1p53) * std::pow(10.0, from.scale);
    const auto is_small = [&](auto units) { return std::abs(static_cast<double>(units)) < limit; };
    if (from.is_float()) {
      return AllPass<double>(column, is_small);
    }
    return from.physical() == Physical::kInt64 ? AllPass<std::int64_t>(column, is_small)
                                               : AllPass<Int128>(column, is_small);
  }
  if (from.is_exact_number() && type.is_exact_number() && from.scale > type.scale) {
    const auto is_multiple = [step = kPowersOfTen[from.scale - type.scale]](auto units) {
      return units % static_cast<decltype(units)>(step) == 0;
    };
    return from.physical() == Physical::kInt64 ? AllPass<std::int64_t>(column, is_multiple)
                                               : AllPass<Int128>(column, is_multiple);
  }
  return true;
}

Column ThroughText(const Column& column, Type type, bool round, absl::TimeZone zone) {
  Column result(type);
  result.Reserve(column.size());
  std::string text;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column.IsNull(row)) {
      result.AppendNull();
    } else {
      text.clear();
      AppendValueText(column, row, zone, text);
      AppendLoadedText(text, zone, round, result);
    }
  }
  return result;
}

}  // namespace

Column Conform(Column column, Type type, Consent consent, const ExpressionContext& context) {
  if (column.type().is_array() && type.is_array()) {
    return MapElements(column, [&](const Column& elements) {
      return Conform(elements, type.element(), consent, context);
    });
  }
  EnforceValueRange(column);
  if (column.type().is_array() && type.is_json()) {
    column = Evaluator(MakeCall("to_json", {MakeColumn(ColumnId{0}, column.type())}, context),
                       FirstColumns(1))
                 .Evaluate({column.size(), {column}});
  }
  // A claim to be a varchar(n) or timestamp(p) has not been checked.
  column = column.WithType(column.type().unlimited());
  if (column.type() == kTimestampTzType && type.is_time() && type.id != TypeId::kTimestampTz) {
    if (!consent.drop_zone &&
        !AllPass<std::int64_t>(column, [](std::int64_t time) { return !IsFiniteTime(time); })) {
      Fail(ErrorCode::kBadValue, "A value {}", WhyZoneIsNeeded(type));
    }
    column = Cast(column, kTimestampType, context);
  }
  if (column.type() == type) {
    return column;
  }
  return CastIsExact(column, type) ? Cast(column, type, context)
                                   : ThroughText(column, type, consent.round, context.zone);
}

}  // namespace orrery
