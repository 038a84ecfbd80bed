#include "proto/wire/values.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "proto/types/error.h"
#include "proto/types/value_text.h"
#include "proto/wire/utf8.h"

namespace orrery::wire {
namespace {

static_assert(static_cast<int>(TypeId::kBoolean) == v1::TYPE_ID_BOOLEAN);
static_assert(static_cast<int>(TypeId::kArray) == v1::TypeId_MAX);

void EncodeUntyped(const Value& value, absl::TimeZone zone, v1::Value& message) {
  const Type type = value.type();
  if (value.is_null()) {
    return;
  }
  if (type.id == TypeId::kBoolean) {
    message.set_boolean(value.As<std::int64_t>() != 0);
  } else if (type.is_integer()) {
    message.set_integer(value.As<std::int64_t>());
  } else if (type.is_float()) {
    message.set_real(value.As<double>());
  } else {
    message.set_text(Utf8(ValueText(value, zone), "A text value"));
  }
}

Value DecodeUntyped(const v1::Value& message) {
  switch (message.kind_case()) {
    case v1::Value::kBoolean:
      return Value::Boolean(message.boolean());
    case v1::Value::kInteger:
      return Value::BigInt(message.integer());
    case v1::Value::kReal:
      return Value::Double(message.real());
    case v1::Value::kText:
      return Value::Text(message.text());
    case v1::Value::KIND_NOT_SET:
      break;
  }
  return {};
}

}  // namespace

void Encode(Type type, v1::Type& message) {
  const auto sent_id = [](TypeId id) {
    return static_cast<v1::TypeId>(id == TypeId::kEnum || id == TypeId::kObjectName ? TypeId::kText
                                                                                    : id);
  };
  message.set_id(sent_id(type.id));
  message.set_element_id(sent_id(type.element_id));
  message.set_dropped_digits(type.dropped_digits);
  message.set_precision(type.precision);
  message.set_scale(type.scale);
  message.set_max_length(type.max_length);
}

Type Decode(const v1::Type& message) {
  if (message.id() == v1::TYPE_ID_UNSPECIFIED || !v1::TypeId_IsValid(message.id())) {
    Fail(ErrorCode::kInvalidArgument, "There is no type with id {}.",
         static_cast<int>(message.id()));
  }
  const auto id = static_cast<TypeId>(message.id());
  if (id == TypeId::kArray) {
    v1::Type element = message;
    element.set_id(message.element_id());
    if (element.id() == v1::TYPE_ID_ARRAY) {
      Fail(ErrorCode::kUnsupported, "Arrays have one dimension. Use jsonb for more.");
    }
    return Type::ArrayOf(Decode(element));
  }
  if (id != TypeId::kNumeric) {
    Type type{id};
    if (type.is_string()) {
      type.max_length = id == TypeId::kChar
                            ? std::min<std::uint32_t>(message.max_length(), kMaxPaddedLength)
                            : message.max_length();
    } else if (type.is_timestamp() || id == TypeId::kTime) {
      type.dropped_digits = std::min<std::uint32_t>(message.dropped_digits(), kMicrosecondDigits);
    }
    return type;
  }
  if (message.precision() < 1 || message.precision() > kMaxNumericDigits ||
      message.scale() > message.precision()) {
    Fail(ErrorCode::kInvalidArgument,
         "numeric({},{}) is not a type: the precision is 1 to {}, and the scale at most that.",
         message.precision(), message.scale(), kMaxNumericDigits);
  }
  return Type::Numeric(static_cast<int>(message.precision()), static_cast<int>(message.scale()));
}

void Encode(const Schema& schema, Fields& message) {
  for (const Field& field : schema) {
    v1::Field& encoded = *message.Add();
    encoded.set_name(field.name);
    Encode(field.type, *encoded.mutable_type());
  }
}

Schema Decode(const Fields& message) {
  Schema schema;
  for (const v1::Field& field : message) {
    schema.push_back({field.name(), Decode(field.type())});
  }
  return schema;
}

void Encode(const Value& parameter, v1::Value& message) {
  EncodeUntyped(parameter, absl::UTCTimeZone(), message);
  Encode(parameter.type(), *message.mutable_type());
}

Value Decode(const v1::Value& parameter, absl::TimeZone zone) {
  Value value = DecodeUntyped(parameter);
  const Type type = parameter.has_type() ? Decode(parameter.type()) : value.type();
  if (type == value.type()) {
    return value;
  }
  return value.is_null() ? Value::Null(type) : ParseValue(ValueText(value), type, zone);
}

void EncodeRow(const Batch& batch, std::size_t row, absl::TimeZone zone, v1::Row& message) {
  for (const Column& column : batch.columns) {
    EncodeUntyped(column.ValueAt(row), zone, *message.add_values());
  }
}

}  // namespace orrery::wire
