#include <algorithm>

#include "engine/expression/cast_kernel.h"
#include "engine/expression/coercion.h"
#include "engine/expression/evaluator.h"
#include "engine/expression/folding.h"
#include "engine/expression/json_extraction.h"
#include "engine/expression/number_types.h"
#include "engine/expression/object_names.h"
#include "engine/expression/row_kernel.h"
#include "engine/expression/zone_conversion.h"
#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

ExpressionPtr CastBy(Kernel kernel, ExpressionPtr argument, Type type,
                     const ExpressionContext& context, Dependence dependence = {}) {
  return FoldCall({"cast", std::move(kernel), context.zone, dependence}, {std::move(argument)},
                  type);
}

ExpressionPtr PlainCast(ExpressionPtr argument, Type type) {
  if (argument->type == type) {
    return argument;
  }
  return Fold({.kind = ExpressionKind::kCast, .type = type, .arguments = {std::move(argument)}});
}

Column Parse(const Call& call) {
  return ParseColumn(call.arguments[0].Expanded(call.rows), call.type, call.zone);
}

Column Format(const Call& call) {
  return FormatColumn(call.arguments[0].Expanded(call.rows), call.zone);
}

Column Retype(const Call& call) {
  return call.arguments[0].Expanded(call.rows).WithType(call.type);
}

Column CutToLength(const Call& call) {
  if (call.type == kTextType || call.type == kNameType) {
    return Retype(call);
  }
  const std::size_t length = call.type == kInternalCharType ? 1 : call.type.max_length;
  return MapRows<std::string_view>(call, [&](std::string_view text) {
    text = length == 0 ? text : FirstCharacters(text, length);
    return call.type.id == TypeId::kChar ? WithoutPadding(text) : text;
  });
}

Column DropDigits(const Call& call) {
  return MapRows<std::int64_t>(
      call, [&](std::int64_t micros) { return RoundSeconds(micros, call.type); });
}

Column ClockOfTimestamp(const Call& call) {
  return MapRows<std::int64_t>(call, [](std::int64_t micros) {
    return IsFiniteTime(micros) ? std::optional(FloorModulo(micros, kMicrosPerDay)) : std::nullopt;
  });
}

Column ClockOfInterval(const Call& call) {
  return MapRows<Int128>(call, [](Int128 packed) {
    return FloorModulo(Interval::Unpack(packed).micros, kMicrosPerDay);
  });
}

Column SinceMidnight(const Call& call) {
  return MapRows<std::int64_t>(
      call, [](std::int64_t micros) { return Interval{.micros = micros}.Pack(); });
}

using CastMaker = ExpressionPtr (*)(ExpressionPtr, Type, const ExpressionContext&);

ExpressionPtr CastElements(CastMaker make_cast, ExpressionPtr arrays, Type type,
                           const ExpressionContext& context) {
  const ExpressionPtr cast =
      make_cast(MakeColumn(ColumnId{0}, arrays->type.element()), type.element(), context);
  type = Type::ArrayOf(cast->type, type.array_form);
  if (KeepsElementBytes(arrays->type.element(), cast->type)) {
    return CastBy(Retype, std::move(arrays), type, context);
  }
  const auto kernel = [cast](const Call& call) {
    return MapElements(
               call.arguments[0].Expanded(call.rows),
               [&](const Column& elements) {
                 return Evaluator(cast, FirstColumns(1)).Evaluate({elements.size(), {elements}});
               })
        .WithType(call.type);
  };
  return FoldCall({make_cast == MakeAssignmentCast ? "fit_elements" : "cast", kernel, context.zone},
                  {std::move(arrays)}, type);
}

/// Null if there is no such cast.
ExpressionPtr CastClock(ExpressionPtr argument, Type type, const ExpressionContext& context) {
  const Type from = argument->type;
  if (type == kTimeType && from.is_timestamp()) {
    return CastBy(ClockOfTimestamp, MakeCast(std::move(argument), kTimestampType, context), type,
                  context);
  }
  if (type == kTimeType && from == kIntervalType) {
    return CastBy(ClockOfInterval, std::move(argument), type, context);
  }
  return type == kIntervalType && from.id == TypeId::kTime
             ? CastBy(SinceMidnight, std::move(argument), type, context)
             : nullptr;
}

/// Which PostgreSQL allows without a written cast.
bool IsAssignable(Type from, Type to) {
  return to.is_string() || (from.id == to.id && from.labels == to.labels) ||
         ((from.is_number() || from.is_object_name()) && to.is_number()) ||
         (from.is_time() && to.is_time()) || (from.is_json() && to.is_json()) ||
         (from.id == TypeId::kTime && to == kIntervalType) ||
         (to.id == TypeId::kTime && (from.is_timestamp() || from == kIntervalType));
}

Column IsNonZero(const Call& call) {
  return MapRows<std::int64_t>(call, [](std::int64_t value) { return value != 0; });
}

/// A timestamptz passes through the request's wall clock.
ExpressionPtr CastTime(ExpressionPtr argument, Type type, const ExpressionContext& context) {
  const bool from_instant = argument->type.id == TypeId::kTimestampTz;
  if (context.zone == absl::UTCTimeZone() || from_instant == (type.id == TypeId::kTimestampTz)) {
    return PlainCast(std::move(argument), type);
  }
  const Dependence dependence{.rising = true, .zone = context.zone};
  if (from_instant) {
    const auto to_local = [](const Call& call) { return LocalTimes(call, call.zone); };
    return PlainCast(CastBy(to_local, std::move(argument), kTimestampType, context, dependence),
                     type);
  }
  const auto to_instant = [](const Call& call) { return Instants(call, call.zone); };
  return CastBy(to_instant, PlainCast(std::move(argument), kTimestampType), type, context,
                dependence);
}

/// `now`, `today`, `tomorrow` and `yesterday`, or null.
ExpressionPtr RelativeTime(std::string_view text, const ExpressionContext& context) {
  text = TrimSpaces(text);
  ExpressionPtr now = MakeConstant(Value::Of(kTimestampTzType, context.now_micros));
  if (EqualsIgnoringCase(text, "now")) {
    return now;
  }
  std::int64_t days = -1;
  for (const std::string_view word : {"yesterday", "today", "tomorrow"}) {
    if (EqualsIgnoringCase(text, word)) {
      const auto today = MakeCast(now, kDateType, context)->constant.As<std::int64_t>();
      return MakeConstant(Value::Of(kDateType, today + days));
    }
    ++days;
  }
  return nullptr;
}

ExpressionPtr ReadLiteral(const Expression& literal, Type type, const ExpressionContext& context) {
  if (literal.inferred_type && !*literal.inferred_type) {
    *literal.inferred_type = type == kWidenedBigIntType ? kBigIntType : DeliveredType(type);
  }
  if (literal.constant.is_null()) {
    return MakeConstant(Value::Null(type));
  }
  if (!literal.list.empty() && type.is_json()) {
    Fail(ErrorCode::kInvalidArgument,
         "A list is an array, not {}. Send JSON text, or write to_jsonb().", type.ToString());
  }
  const auto text = literal.constant.As<std::string_view>();
  if (type.is_object_name()) {
    return MakeConstant(ReadObjectName(text, type, context));
  }
  if (type.element().is_object_name()) {
    return MakeCast(MakeConstant(ParseValue(text, kTextArrayType)), type, context);
  }
  if (ExpressionPtr time =
          type.is_time() || type.id == TypeId::kTime ? RelativeTime(text, context) : nullptr) {
    return MakeCast(std::move(time), type, context);
  }
  return MakeConstant(ParseValue(text, type, context.zone));
}

}  // namespace

ExpressionPtr MakeCast(ExpressionPtr argument, Type type, const ExpressionContext& context) {
  if (argument->untyped) {
    argument = ReadLiteral(*argument, type.max_length != 0 ? type.unlimited() : type, context);
  }
  const Type from = argument->type;
  if (from == type) {
    return argument;
  }
  if (ExpressionPtr identifier = CastObjectIdentifier(argument, type, context)) {
    return identifier;
  }
  if (from.is_number() && type.is_number()) {
    return PlainCast(std::move(argument), type);
  }
  if (from.is_array() && type.is_array()) {
    return CastElements(MakeCast, std::move(argument), type, context);
  }
  if (type.dropped_digits != 0 && !type.is_array()) {
    return CastBy(DropDigits, MakeCast(std::move(argument), type.unlimited(), context), type,
                  context, {.rising = true});
  }
  if (from.is_time() && type.is_time()) {
    return CastTime(std::move(argument), type, context);
  }
  if (from.is_string() && type.is_string()) {
    return CastBy(CutToLength, std::move(argument), type, context);
  }
  if (from.is_string() && type.is_array() && type.max_length != 0) {
    return MakeCast(MakeCast(std::move(argument), type.unlimited(), context), type, context);
  }
  if (from.is_string() && type.element().is_object_name()) {
    return MakeCast(MakeCast(std::move(argument), kTextArrayType, context), type, context);
  }
  if (from.is_string() || (from == kJsonType && type == kJsonbType)) {
    return CastBy(Parse, std::move(argument), type, context);
  }
  if (type.is_string() || (from == kJsonbType && type == kJsonType)) {
    return MakeCast(CastBy(Format, std::move(argument), kTextType, context), type, context);
  }
  if (from == kJsonbType && (type.is_number() || type == kBooleanType)) {
    return CastBy(CastJsonbScalars, std::move(argument), type, context);
  }
  if (from.unlimited() == type) {
    return CastBy(Retype, std::move(argument), type, context);
  }
  if (ExpressionPtr clock = CastClock(argument, type, context)) {
    return clock;
  }
  if ((from.is_integer() && type == kBooleanType) || (from == kBooleanType && type.is_integer())) {
    return CastBy(IsNonZero, std::move(argument), type, context);
  }
  Fail(sqlstate::kCannotCast, "Cannot cast {} to {}.", from.ToString(), type.ToString());
}

ExpressionPtr MakeWrittenCast(ExpressionPtr argument, Type type, const ExpressionContext& context) {
  if (argument->type.first_subscript() == 0 && type.is_array() && type.first_subscript() == 1) {
    type.array_form = ArrayForm::kFromZero;
  }
  if (type.is_array() && type.element().is_floating_decimal()) {
    argument = TypedLike(std::move(argument), Type::ArrayOf(Type::Numeric(1, 0)), context);
    if (argument->type.is_array()) {
      return CastElements(MakeWrittenCast, std::move(argument), type, context);
    }
  }
  if (type.is_floating_decimal()) {
    argument = TypedLike(std::move(argument), kBareNumericColumnType, context);
    if (argument->type.is_exact_number()) {
      type = NumericTypeOf(*argument);
      type.in_postgres = PostgresType::kBareNumeric;
    }
  }
  return MakeCast(std::move(argument), type, context);
}

ExpressionPtr MakeAssignmentCast(ExpressionPtr argument, Type type,
                                 const ExpressionContext& context) {
  if (argument->untyped) {
    return ReadLiteral(*argument, type, context);
  }
  const Type from = argument->type;
  if (from.is_array() && type.is_array() && from != type) {
    return CastElements(MakeAssignmentCast, std::move(argument), type, context);
  }
  if (type.is_string() && type.max_length != 0 && from != type) {
    return FoldCall({"fit_varchar", Parse}, {MakeCast(std::move(argument), kTextType, context)},
                    type);
  }
  if (!IsAssignable(from, type)) {
    Fail(sqlstate::kTypeMismatch, "A value of type {} cannot be stored as {}. Add a cast.",
         from.ToString(), type.ToString());
  }
  return MakeCast(std::move(argument), type, context);
}

ExpressionPtr MakeCondition(ExpressionPtr argument, std::string_view clause) {
  argument = TypedLike(std::move(argument), kBooleanType, {});
  if (argument->type != kBooleanType) {
    Fail(sqlstate::kTypeMismatch, "The argument of {} must be boolean, not {}.", clause,
         argument->type.ToString());
  }
  return argument;
}

}  // namespace orrery
