#include "server/postgres/values/parameters.h"

#include <algorithm>
#include <string>

#include "engine/expression/coercion.h"
#include "proto/types/error.h"
#include "proto/types/value_text.h"
#include "server/postgres/values/binary_numeric.h"
#include "server/postgres/values/decoding.h"

namespace orrery::postgres {
namespace {

/// What reads the binary format of a type whose place in the statement decides what it is.
Type TextualType(Oid oid) {
  if (oid >= type_oid::kFirstEnum) {
    return (oid - type_oid::kFirstEnum) % 2 == 0 ? kTextType : kTextArrayType;
  }
  const BuiltInType* const built_in = FindBuiltInOid(oid);
  if (oid == 0 || oid == type_oid::kUnknown) {
    return kTextType;
  }
  if (built_in == nullptr || built_in->category != 'S') {
    Fail(ErrorCode::kUnsupported, "The type {} is not supported in binary format. Send it as text.",
         built_in == nullptr ? fmt::format("with OID {}", oid) : std::string(built_in->sql_name));
  }
  return oid == built_in->oid ? kTextType : kTextArrayType;
}

Value DecodeValue(std::string_view bytes, Type type, Format format, absl::TimeZone zone) {
  Column column(type);
  AppendDecoded(bytes, format, zone, column);
  return column.ValueAt(0);
}

/// As in a literal, each number keeps its decimals if an exact type can hold them all.
Type TypeOfNumerics(std::string_view bytes, bool is_array, Format format) {
  int whole_digits = 0;
  int scale = 0;
  bool are_exact = true;
  const auto measure = [&](std::optional<std::string_view> number) {
    if (!number) {
      return;
    }
    const std::optional<Value> exact = ParseExactNumber(
        format == Format::kText ? std::string(*number) : TextOfBinaryNumeric(*number).value_or(""));
    are_exact = are_exact && exact;
    if (exact) {
      whole_digits = std::max(whole_digits, exact->type().precision - exact->type().scale);
      scale = std::max<int>(scale, exact->type().scale);
    }
  };
  if (!is_array) {
    measure(bytes);
  } else if (format == Format::kText) {
    VisitArrayText(bytes, measure);
  } else {
    VisitBinaryArray(bytes, Type::ArrayOf(kFloatingDecimalType), measure);
  }
  const Type type = are_exact && whole_digits + scale <= kMaxNumericDigits
                        ? Type::Numeric(std::max(whole_digits + scale, 1), scale)
                        : kFloatingDecimalType;
  return is_array ? Type::ArrayOf(type) : type;
}

}  // namespace

std::optional<Type> DeclaredParameterType(Oid oid) {
  std::optional<Type> type = TypeOfOid(oid);
  // A name such as a regclass's is looked up as its statement is bound.
  if (!type || type == kTextType || type->element().is_object_name()) {
    return std::nullopt;
  }
  if (type->element().id == TypeId::kNumeric) {
    // Its value will give it digits. With too many, results would be described as doubles.
    type->precision = 1;
    type->in_postgres = PostgresType::kBareNumeric;
  }
  return type;
}

Value DecodeParameter(std::optional<std::string_view> bytes, Oid oid, Format format,
                      absl::TimeZone zone) {
  const std::optional<Type> declared = DeclaredParameterType(oid);
  if (!bytes) {
    return Value::Null(declared.value_or(kTextType));
  }
  if (const std::optional<Type> type = TypeOfOid(oid);
      format == Format::kBinary && type && type->element().is_object_name()) {
    return Value::Text(ValueText(DecodeValue(*bytes, *type, format, zone)));
  }
  if (!declared) {
    return DecodeValue(*bytes, format == Format::kText ? kTextType : TextualType(oid), format,
                       zone);
  }
  const bool is_numeric = declared->element().id == TypeId::kNumeric;
  return DecodeValue(*bytes,
                     is_numeric ? TypeOfNumerics(*bytes, declared->is_array(), format) : *declared,
                     format, zone);
}

}  // namespace orrery::postgres
