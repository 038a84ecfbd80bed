#include "engine/parse/type_names.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::parser {
namespace {

constexpr auto kTypes = std::to_array<std::pair<std::string_view, Type>>({
    {"boolean", kBooleanType},
    {"bool", kBooleanType},
    {"smallint", kSmallIntType},
    {"int2", kSmallIntType},
    {"integer", kIntegerType},
    {"int4", kIntegerType},
    {"bigint", kBigIntType},
    {"int8", kBigIntType},
    {"real", kRealType},
    {"float4", kRealType},
    {"double", kDoubleType},
    {"float8", kDoubleType},
    {"text", kTextType},
    {"varchar", kTextType},
    {"date", kDateType},
    {"numeric", kFloatingDecimalType},
    {"timestamp", kTimestampType},
    {"timestamptz", kTimestampTzType},
    {"interval", kIntervalType},
    {"time", kTimeType},
    {"uuid", kUuidType},
    {"bytea", kByteaType},
    {"bpchar", kCharType},
    {"json", kJsonType},
    {"jsonb", kJsonbType},
    {"oid", kOidType},
    {"name", kNameType},
    {"char", kInternalCharType},
    {"int2vector", kInt2VectorType},
    {"oidvector", kOidVectorType},
    {"regclass", kRegClassType},
    {"regtype", kRegTypeType},
    {"regproc", kRegProcType},
    {"regnamespace", kRegNamespaceType},
    {"regrole", kRegRoleType},
});

constexpr auto kInformationSchemaTypes = std::to_array<std::pair<std::string_view, Type>>({
    {"cardinal_number", kIntegerType},
    {"character_data", kTextType},
    {"sql_identifier", kNameType},
    {"time_stamp", kTimestampTzType},
    {"yes_or_no", kTextType},
});

const Type* FindType(std::span<const std::pair<std::string_view, Type>> types,
                     std::string_view name) {
  const auto found =
      std::ranges::find_if(types, [&](const auto& entry) { return SameName(entry.first, name); });
  return found == types.end() ? nullptr : &found->second;
}

Type NumericType(std::size_t position, std::span<const int> modifiers) {
  const int precision = modifiers[0];
  const int scale = modifiers.size() > 1 ? modifiers[1] : 0;
  if (modifiers.size() > 2 || precision < 1 || precision > kMaxNumericDigits || scale < 0 ||
      scale > precision) {
    Reject(position, "numeric(p,s) needs a precision from 1 to {} and a scale from 0 to p.",
           kMaxNumericDigits);
  }
  return Type::Numeric(precision, scale);
}

}  // namespace

bool IsBuiltInType(std::string_view name) { return FindType(kTypes, name) != nullptr; }

bool IsInformationSchemaType(std::string_view name) {
  return FindType(kInformationSchemaTypes, name) != nullptr;
}

void FailOnUnknownType(const ast::Name& name, std::vector<std::string> known) {
  for (const auto& [spelling, type] : kTypes) {
    known.emplace_back(spelling);
  }
  if (name.text == "timetz") {
    Refuse(name.position, "The type time with time zone", "Use time or timestamptz.");
  }
  constexpr ErrorKind kUndefinedType{ErrorCode::kUnsupported, "42704"};
  FailAt(
      name.position, kUndefinedType,
      "The type \"{}\" is not supported.{} The types are boolean, smallint, integer, bigint, "
      "real, double precision, numeric, text, varchar, char, bytea, uuid, date, time, timestamp, "
      "timestamptz, interval, json, jsonb, enums and arrays.",
      name.text, Suggestion(name.text, known));
}

Type ResolveType(const ast::Name& name, std::span<const int> modifiers) {
  const Type* found = FindType(kTypes, name.text);
  found = found != nullptr ? found : FindType(kInformationSchemaTypes, name.text);
  if (found == nullptr) {
    FailOnUnknownType(name, {});
  }
  Type type = *found;
  if (modifiers.empty() || type == kIntervalType) {
    return type;
  }
  if (type.id == TypeId::kNumeric) {
    return NumericType(name.position, modifiers);
  }
  if (name.text == "varchar" || type == kCharType) {
    if (modifiers[0] < 1 || (type == kCharType && modifiers[0] > kMaxPaddedLength)) {
      Reject(name.position, "{}",
             type == kCharType
                 ? fmt::format("char(n) needs a length from 1 to {}.", kMaxPaddedLength)
                 : "varchar(n) needs a length of at least 1.");
    }
    type.max_length = static_cast<std::uint32_t>(modifiers[0]);
  } else if (type.is_timestamp() || type == kTimeType) {
    type.dropped_digits = kMicrosecondDigits - std::clamp(modifiers[0], 0, kMicrosecondDigits);
  } else {
    Reject(name.position, "The type {} takes no length or precision.", type.ToString());
  }
  return type;
}

std::string_view IntervalUnit(const ast::Name& name, std::span<const int> modifiers) {
  // The bits are those of PostgreSQL's INTERVAL_MASK.
  constexpr int kMinute = 1 << 11;
  constexpr int kSecond = 1 << 12;
  constexpr auto kUnits = std::to_array<std::pair<int, std::string_view>>({{kSecond, "second"},
                                                                           {kMinute, "minute"},
                                                                           {1 << 10, "hour"},
                                                                           {1 << 3, "day"},
                                                                           {1 << 1, "month"},
                                                                           {1 << 2, "year"}});
  if (modifiers.empty()) {
    return "";
  }
  if (modifiers.size() > 1) {
    Refuse(name.position, "A precision for an interval");
  }
  if (modifiers[0] == (kMinute | kSecond)) {
    Refuse(name.position, "MINUTE TO SECOND", "Write the units, as in '1 minute 30 seconds'.");
  }
  for (const auto& [bit, unit] : kUnits) {
    if ((modifiers[0] & bit) != 0) {
      return unit;
    }
  }
  return "";
}

}  // namespace orrery::parser
