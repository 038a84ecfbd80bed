#include "client/sources/database/postgres/postgres_types.h"

#include <fmt/format.h>

#include <optional>

#include "proto/types/decimal.h"
#include "proto/types/postgres_oids.h"

namespace orrery::sources {
namespace {

/// Vectors and arrays of boxes are not written in braces and commas, so they stay text.
constexpr const char* kInnerTypeQuery = R"(
  SELECT inner_type.oid::bigint, own.typtype::text, own.typtypmod
  FROM pg_type own JOIN pg_type inner_type
    ON inner_type.oid = own.typbasetype OR inner_type.typarray = own.oid AND inner_type.typdelim = ','
  WHERE own.oid = {})";

constexpr std::uint32_t kMoneyOid = 790;
constexpr std::uint32_t kBitOid = 1560;
/// It is a 64-bit count of the locale's smallest unit.
constexpr int kMoneyDigits = 19;

constexpr const char* kLabelsQuery = R"(
  SELECT typname::text, enumlabel::text, pg_enum.oid::text
  FROM pg_type JOIN pg_enum ON enumtypid = pg_type.oid
  WHERE enumtypid = {} ORDER BY enumsortorder)";

std::optional<Type> ScalarType(std::uint32_t oid, int modifier) {
  switch (oid) {
    case type_oid::kBool:
      return kBooleanType;
    case type_oid::kInt2:
      return kSmallIntType;
    case type_oid::kInt4:
      return kIntegerType;
    case type_oid::kInt8:
    case type_oid::kOid:
      return kBigIntType;
    case type_oid::kFloat4:
      return kRealType;
    case type_oid::kFloat8:
      return kDoubleType;
    case type_oid::kNumeric:
      if (const std::optional<NumericDigits> digits = DigitsOfModifier(modifier)) {
        return DeclaredNumeric(digits->precision, digits->scale);
      }
      return std::nullopt;
    case type_oid::kBpchar:
      return DeclaredChar(CharactersOfModifier(modifier));
    case type_oid::kBytea:
      return kByteaType;
    case type_oid::kDate:
      return kDateType;
    case type_oid::kTime:
      return DeclaredTime(kTimeType, modifier);
    case type_oid::kTimestamp:
      return DeclaredTime(kTimestampType, modifier);
    case type_oid::kTimestampTz:
      return DeclaredTime(kTimestampTzType, modifier);
    case type_oid::kInterval:
      return kIntervalType;
    case type_oid::kUuid:
      return kUuidType;
    case type_oid::kJson:
      return kJsonType;
    case type_oid::kJsonb:
      return kJsonbType;
    default:
      return kTextType;
  }
}

}  // namespace

const PostgresTypes::Entry& PostgresTypes::Find(std::uint32_t oid) {
  const auto [found, is_new] = entries_.try_emplace(oid);
  if (is_new && ScalarType(oid, -1) == kTextType) {
    for (const std::vector<std::string>& row : run_(fmt::format(kInnerTypeQuery, oid))) {
      found->second = {static_cast<std::uint32_t>(std::stoul(row[0])), row[1] != "d",
                       std::stoi(row[2])};
    }
    std::optional<SourceEnum>& enum_type = found->second.enum_type;
    for (const std::vector<std::string>& row : run_(fmt::format(kLabelsQuery, oid))) {
      (enum_type ? *enum_type : enum_type.emplace(SourceEnum{row[0]})).labels.push_back(row[1]);
      enum_type->label_ids.push_back(row[2]);
    }
  }
  return found->second;
}

ResultColumn PostgresTypes::Describe(std::uint32_t oid, int modifier) {
  int dimensions = 0;
  for (const Entry* entry = &Find(oid); entry->inner != 0; entry = &Find(oid)) {
    oid = entry->inner;
    dimensions += entry->is_array ? 1 : 0;
    modifier = entry->is_array ? modifier : entry->domain_modifier;
  }
  // The elements of an array of a domain over arrays are arrays in their turn.
  if (dimensions > 1) {
    return {.type = kTextArrayType};
  }
  if (dimensions == 0 && oid == kMoneyOid) {
    const int scale = std::stoi(run_("SELECT scale(0::money::numeric)").front().front());
    return {.type = Type::Numeric(kMoneyDigits, scale), .form = TextForm::kMoney};
  }
  if (dimensions == 0 && oid == kBitOid && modifier == 1) {
    return {.type = kBooleanType};
  }
  const std::optional<Type> type = ScalarType(oid, modifier);
  return {
      .type = dimensions == 0 ? type : Type::ArrayOf(type.value_or(kBareNumericColumnType)),
      .form = dimensions == 0 && oid == type_oid::kBpchar ? TextForm::kPadded : TextForm::kPlain,
      .enum_type = Find(oid).enum_type};
}

}  // namespace orrery::sources
