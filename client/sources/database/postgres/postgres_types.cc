#include "client/sources/database/postgres/postgres_types.h"

#include <fmt/format.h>

#include <optional>

#include "proto/types/decimal.h"

namespace orrery::sources {
namespace {

/// PostgreSQL fixes these numbers in pg_type.dat.
enum TypeOid : std::uint32_t {
  kBool = 16,
  kBytea = 17,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kOid = 26,
  kJson = 114,
  kFloat4 = 700,
  kFloat8 = 701,
  kBpchar = 1042,
  kDate = 1082,
  kTime = 1083,
  kTimestamp = 1114,
  kTimestampTz = 1184,
  kInterval = 1186,
  kNumeric = 1700,
  kUuid = 2950,
  kJsonb = 3802,
};

/// A modifier of a numeric or a char(n) is this much more than what it says.
constexpr int kHeaderBytes = 4;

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
  SELECT typname::text, enumlabel::text FROM pg_type JOIN pg_enum ON enumtypid = pg_type.oid
  WHERE enumtypid = {} ORDER BY enumsortorder)";

/// The precision is in the high half, above an 11-bit signed scale.
std::optional<Type> NumericType(int packed) {
  return packed < 0 ? std::nullopt
                    : DeclaredNumeric(packed >> 16, ((packed & 0x7FF) ^ 0x400) - 0x400);
}

std::optional<Type> ScalarType(std::uint32_t oid, int modifier) {
  switch (oid) {
    case kBool:
      return kBooleanType;
    case kInt2:
      return kSmallIntType;
    case kInt4:
      return kIntegerType;
    case kInt8:
    case kOid:
      return kBigIntType;
    case kFloat4:
      return kRealType;
    case kFloat8:
      return kDoubleType;
    case kNumeric:
      return NumericType(modifier - kHeaderBytes);
    case kBpchar:
      return DeclaredChar(modifier - kHeaderBytes);
    case kBytea:
      return kByteaType;
    case kDate:
      return kDateType;
    case kTime:
      return DeclaredTime(kTimeType, modifier);
    case kTimestamp:
      return DeclaredTime(kTimestampType, modifier);
    case kTimestampTz:
      return DeclaredTime(kTimestampTzType, modifier);
    case kInterval:
      return kIntervalType;
    case kUuid:
      return kUuidType;
    case kJson:
      return kJsonType;
    case kJsonb:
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
  return {.type = dimensions == 0 ? type : Type::ArrayOf(type.value_or(kBareNumericColumnType)),
          .form = dimensions == 0 && oid == kBpchar ? TextForm::kPadded : TextForm::kPlain,
          .enum_type = Find(oid).enum_type};
}

}  // namespace orrery::sources
