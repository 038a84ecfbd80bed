#include "server/postgres/values/parameters.h"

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

/// It keeps its decimals, as a literal does.
Value DecodeNumeric(std::string_view bytes, Format format) {
  const std::optional<std::string> text =
      format == Format::kText ? std::string(bytes) : TextOfBinaryNumeric(bytes);
  if (!text) {
    FailToDecode(kFloatingDecimalType);
  }
  const std::optional<Value> exact = ParseExactNumber(*text);
  return exact ? *exact
               : DecodeValue(*text, kFloatingDecimalType, Format::kText, absl::UTCTimeZone());
}

}  // namespace

std::optional<Type> DeclaredParameterType(Oid oid) {
  const std::optional<Type> type = TypeOfOid(oid);
  // A name such as a regclass's is looked up as its statement is bound.
  return !type || type == kTextType || type->element().is_object_name() ? std::nullopt : type;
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
  return oid == type_oid::kNumeric ? DecodeNumeric(*bytes, format)
                                   : DecodeValue(*bytes, *declared, format, zone);
}

}  // namespace orrery::postgres
