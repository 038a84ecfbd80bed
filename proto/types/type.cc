#include "proto/types/type.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "proto/types/enum_type.h"

namespace orrery {
namespace {

constexpr auto kCatalogTypeNames = std::to_array<std::pair<Type, const char*>>({
    {kOidType, "oid"},
    {kNameType, "name"},
    {kInternalCharType, "\"char\""},
    {kInt2VectorType, "int2vector"},
    {kOidVectorType, "oidvector"},
    {kRegClassType, "regclass"},
    {kRegTypeType, "regtype"},
    {kRegProcType, "regproc"},
    {kRegNamespaceType, "regnamespace"},
    {kRegRoleType, "regrole"},
});

}  // namespace

std::string Type::ToString() const {
  for (const auto& [type, name] : kCatalogTypeNames) {
    if (type == *this) {
      return name;
    }
  }
  const auto with_digits = [&](const char* name) -> std::string {
    return dropped_digits == 0 ? name
                               : fmt::format("{}({})", name, kMicrosecondDigits - dropped_digits);
  };
  switch (id) {
    case TypeId::kBoolean:
      return "boolean";
    case TypeId::kSmallInt:
      return "smallint";
    case TypeId::kInteger:
      return "integer";
    case TypeId::kBigInt:
      return "bigint";
    case TypeId::kReal:
      return "real";
    case TypeId::kDouble:
      return "double precision";
    case TypeId::kNumeric:
      return is_floating_decimal() ? "numeric" : fmt::format("numeric({},{})", precision, scale);
    case TypeId::kText:
      return max_length == 0 ? "text" : fmt::format("varchar({})", max_length);
    case TypeId::kDate:
      return "date";
    case TypeId::kTimestamp:
      return with_digits("timestamp");
    case TypeId::kTimestampTz:
      return with_digits("timestamptz");
    case TypeId::kTime:
      return with_digits("time");
    case TypeId::kUuid:
      return "uuid";
    case TypeId::kBytea:
      return "bytea";
    case TypeId::kChar:
      return max_length == 0 ? "bpchar" : fmt::format("char({})", max_length);
    case TypeId::kJson:
      return "json";
    case TypeId::kJsonb:
      return "jsonb";
    case TypeId::kArray:
      return element().ToString() + "[]";
    case TypeId::kEnum:
      return labels.definition->name();
    case TypeId::kNone:
    case TypeId::kObjectName:
    case TypeId::kInterval:
      break;
  }
  return "interval";
}

}  // namespace orrery
