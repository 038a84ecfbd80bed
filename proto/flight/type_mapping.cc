#include "proto/flight/type_mapping.h"

#include <algorithm>
#include <string>

#include "proto/flight/ipc_schema.h"
#include "proto/types/error.h"

namespace orrery::flight {
namespace {

constexpr int kUInt64Digits = 20;

ArrowType ExactType(Type type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return kArrowBool;
    case TypeId::kSmallInt:
      return {ArrowKind::kInt, 16};
    case TypeId::kInteger:
      return kArrowInt32;
    case TypeId::kBigInt:
      return kArrowInt64;
    case TypeId::kReal:
      return {ArrowKind::kFloat, 32};
    case TypeId::kDouble:
      return {ArrowKind::kFloat, 64};
    case TypeId::kNumeric:
      return {.kind = ArrowKind::kDecimal,
              .bits = 128,
              .precision = type.precision,
              .scale = type.scale};
    case TypeId::kDate:
      return {ArrowKind::kDate, 32};
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return {
          .kind = ArrowKind::kTimestamp, .bits = 64, .has_zone = type.id == TypeId::kTimestampTz};
    case TypeId::kInterval:
      return {ArrowKind::kInterval, 128};
    case TypeId::kTime:
      return {ArrowKind::kTime, 64};
    case TypeId::kBytea:
      return kArrowBinary;
    case TypeId::kArray:
      return {ArrowKind::kList, 32};
    default:
      return kArrowUtf8;
  }
}

Type SimpleType(Type type) {
  if (type.id == TypeId::kNumeric) {
    return kDoubleType;
  }
  return type.id == TypeId::kDate ? kTimestampType : type;
}

Type IntegerType(const ArrowType& type) {
  const int signed_bits = type.bits + (type.is_signed ? 0 : 1);
  if (signed_bits <= 16) {
    return kSmallIntType;
  }
  if (signed_bits <= 32) {
    return kIntegerType;
  }
  return signed_bits <= 64 ? kBigIntType : Type::Numeric(kUInt64Digits, 0);
}

Type NumericType(const ArrowField& field) {
  const int digits = std::max(field.type.precision, field.type.scale);
  if (field.type.scale < 0 || digits < 1 || digits > kMaxNumericDigits) {
    Fail(ErrorCode::kUnsupported,
         "Column \"{}\" is a decimal({}, {}), but a numeric has 1 to {} digits and a scale that is "
         "not negative. Cast it first.",
         field.name, field.type.precision, field.type.scale, kMaxNumericDigits);
  }
  return Type::Numeric(digits, field.type.scale);
}

}  // namespace

ArrowField ToArrow(const Field& field, ResultTypes types) {
  const Type type = types == ResultTypes::kSimple ? SimpleType(field.type) : field.type;
  ArrowField arrow{.name = field.name, .type = ExactType(type)};
  if (types == ResultTypes::kSimple) {
    arrow.type.unit = TimeUnit::kNanosecond;
  }
  if (type.is_array()) {
    arrow.children = {ToArrow({"item", type.element()}, types)};
  }
  const auto describe = [&](const char* key, std::string value) {
    arrow.metadata.emplace_back(fmt::format("ARROW:FLIGHT:SQL:{}", key), std::move(value));
  };
  const std::string spelling = type.element().ToString();
  describe("TYPE_NAME", spelling.substr(0, spelling.find('(')) + (type.is_array() ? "[]" : ""));
  if (type.id == TypeId::kNumeric) {
    describe("PRECISION", std::to_string(type.precision));
    describe("SCALE", std::to_string(type.scale));
  } else if (type.max_length != 0) {
    describe("PRECISION", std::to_string(type.max_length));
  }
  return arrow;
}

ArrowSchema ToArrow(const Schema& schema, ResultTypes types) {
  ArrowSchema arrow;
  arrow.reserve(schema.size());
  for (const Field& field : schema) {
    arrow.push_back(ToArrow(field, types));
  }
  return arrow;
}

Type SqlTypeOf(const ArrowField& field) {
  switch (field.type.kind) {
    case ArrowKind::kNull:
    case ArrowKind::kUtf8:
    case ArrowKind::kLargeUtf8:
    case ArrowKind::kUtf8View:
      return field.type.extension == ArrowExtension::kJson ? kJsonType : kTextType;
    case ArrowKind::kBinary:
    case ArrowKind::kLargeBinary:
    case ArrowKind::kBinaryView:
    case ArrowKind::kFixedSizeBinary:
      return field.type.extension == ArrowExtension::kUuid ? kUuidType : kByteaType;
    case ArrowKind::kTime:
      return kTimeType;
    case ArrowKind::kList:
    case ArrowKind::kLargeList:
    case ArrowKind::kFixedSizeList:
      return Type::ArrayOf(SqlTypeOf(field.children.front()));
    case ArrowKind::kBool:
      return kBooleanType;
    case ArrowKind::kInt:
      return IntegerType(field.type);
    case ArrowKind::kFloat:
      if (field.type.bits == 16) {
        Fail(ErrorCode::kUnsupported,
             "Column \"{}\" holds 16-bit floats. Cast it to float32 first.", field.name);
      }
      return field.type.bits == 32 ? kRealType : kDoubleType;
    case ArrowKind::kDecimal:
      return NumericType(field);
    case ArrowKind::kDate:
      return kDateType;
    case ArrowKind::kTimestamp:
      return field.type.has_zone ? kTimestampTzType : kTimestampType;
    case ArrowKind::kInterval:
    case ArrowKind::kDuration:
      return kIntervalType;
    default:
      FailUnsupportedType(field);
  }
}

}  // namespace orrery::flight
