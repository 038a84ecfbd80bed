// The functions of information_schema that tell a column's limits from its type's OID and modifier.

#include "engine/functions/registry.h"
#include "proto/types/postgres_oids.h"

namespace orrery {
namespace {

using Integer = std::int64_t;
using MaybeInteger = std::optional<Integer>;

constexpr Integer kMostCharacterBytes = 4;

MaybeInteger MostCharacters(Integer oid, Integer modifier) {
  const int length = CharactersOfModifier(modifier);
  return (oid == type_oid::kBpchar || oid == type_oid::kVarchar) && length >= 0
             ? MaybeInteger(length)
             : std::nullopt;
}

MaybeInteger MostOctets(Integer oid, Integer modifier) {
  if (oid != type_oid::kText && oid != type_oid::kBpchar && oid != type_oid::kVarchar) {
    return std::nullopt;
  }
  const MaybeInteger length = MostCharacters(oid, modifier);
  return length ? *length * kMostCharacterBytes : Integer{1} << 30;
}

MaybeInteger PrecisionOfNumber(Integer oid, Integer modifier) {
  switch (oid) {
    case type_oid::kInt2:
      return 16;
    case type_oid::kInt4:
      return 32;
    case type_oid::kInt8:
      return 64;
    case type_oid::kFloat4:
      return 24;
    case type_oid::kFloat8:
      return 53;
    default:
      const std::optional<NumericDigits> digits = DigitsOfModifier(modifier);
      return oid == type_oid::kNumeric && digits ? MaybeInteger(digits->precision) : std::nullopt;
  }
}

MaybeInteger RadixOfNumber(Integer oid, Integer /*modifier*/) {
  if (oid == type_oid::kNumeric) {
    return 10;
  }
  return PrecisionOfNumber(oid, kNoModifier) ? MaybeInteger(2) : std::nullopt;
}

MaybeInteger ScaleOfNumber(Integer oid, Integer modifier) {
  if (oid == type_oid::kInt2 || oid == type_oid::kInt4 || oid == type_oid::kInt8) {
    return 0;
  }
  const std::optional<NumericDigits> digits = DigitsOfModifier(modifier);
  return oid == type_oid::kNumeric && digits ? MaybeInteger(digits->scale) : std::nullopt;
}

MaybeInteger PrecisionOfTime(Integer oid, Integer modifier) {
  switch (oid) {
    case type_oid::kDate:
      return 0;
    case type_oid::kTime:
    case type_oid::kTimeTz:
    case type_oid::kTimestamp:
    case type_oid::kTimestampTz:
      return modifier < 0 ? kMicrosecondDigits : modifier;
    case type_oid::kInterval:
      return kMicrosecondDigits;
    default:
      return std::nullopt;
  }
}

}  // namespace

void AddTypeModifierFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.Add("_pg_char_max_length", {kOid, kInteger}, kIntegerType, MostCharacters);
  registry.Add("_pg_char_octet_length", {kOid, kInteger}, kIntegerType, MostOctets);
  registry.Add("_pg_numeric_precision", {kOid, kInteger}, kIntegerType, PrecisionOfNumber);
  registry.Add("_pg_numeric_precision_radix", {kOid, kInteger}, kIntegerType, RadixOfNumber);
  registry.Add("_pg_numeric_scale", {kOid, kInteger}, kIntegerType, ScaleOfNumber);
  registry.Add("_pg_datetime_precision", {kOid, kInteger}, kIntegerType, PrecisionOfTime);
}

}  // namespace orrery
