#include "proto/types/postgres_oids.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "proto/types/enum_type.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

/// The modifier of a numeric, a varchar(n) or a char(n) is this much more than what it says.
constexpr int kModifierBias = 4;

constexpr auto kBuiltInTypes = std::to_array<BuiltInType>({
    {type_oid::kBool, 1000, "bool", "boolean", 1, 'B', "bool", kBooleanType},
    {type_oid::kBytea, 1001, "bytea", "bytea", -1, 'U', "bytea", kByteaType},
    {type_oid::kInternalChar, 1002, "char", "\"char\"", 1, 'Z', "char", kInternalCharType},
    {type_oid::kName, 1003, "name", "name", 64, 'S', "name", kNameType},
    {type_oid::kInt8, 1016, "int8", "bigint", 8, 'N', "int8", kBigIntType},
    {type_oid::kInt2, 1005, "int2", "smallint", 2, 'N', "int2", kSmallIntType},
    {type_oid::kInt2Vector, 1006, "int2vector", "int2vector", -1, 'A', "int2vector",
     kInt2VectorType},
    {type_oid::kInt4, 1007, "int4", "integer", 4, 'N', "int4", kIntegerType},
    {24, 1008, "regproc", "regproc", 4, 'N', "regproc", kRegProcType},
    {type_oid::kText, 1009, "text", "text", -1, 'S', "text", kTextType},
    {type_oid::kOid, 1028, "oid", "oid", 4, 'N', "oid", kOidType},
    {27, 1010, "tid", "tid", 6, 'U', "tid"},
    {28, 1011, "xid", "xid", 4, 'U', "xid"},
    {29, 1012, "cid", "cid", 4, 'U', "cid"},
    {type_oid::kOidVector, 1013, "oidvector", "oidvector", -1, 'A', "oidvector", kOidVectorType},
    {type_oid::kJson, 199, "json", "json", -1, 'U', "json_", kJsonType},
    {194, 0, "pg_node_tree", "pg_node_tree", -1, 'Z', "pg_node_tree_"},
    {type_oid::kFloat4, 1021, "float4", "real", 4, 'N', "float4", kRealType},
    {type_oid::kFloat8, 1022, "float8", "double precision", 8, 'N', "float8", kDoubleType},
    {type_oid::kUnknown, 0, "unknown", "unknown", -2, 'X', "unknown"},
    {1033, 1034, "aclitem", "aclitem", 12, 'U', "aclitem"},
    {type_oid::kBpchar, 1014, "bpchar", "character", -1, 'S', "bpchar", kCharType},
    {type_oid::kVarchar, 1015, "varchar", "character varying", -1, 'S', "varchar", kTextType},
    {type_oid::kDate, 1182, "date", "date", 4, 'D', "date_", kDateType},
    {type_oid::kTime, 1183, "time", "time without time zone", 8, 'D', "time_", kTimeType},
    {type_oid::kTimestamp, 1115, "timestamp", "timestamp without time zone", 8, 'D', "timestamp_",
     kTimestampType},
    {type_oid::kTimestampTz, 1185, "timestamptz", "timestamp with time zone", 8, 'D',
     "timestamptz_", kTimestampTzType},
    {type_oid::kInterval, 1187, "interval", "interval", 16, 'T', "interval_", kIntervalType},
    {type_oid::kTimeTz, 1270, "timetz", "time with time zone", 12, 'D', "timetz_"},
    {type_oid::kNumeric, 1231, "numeric", "numeric", -1, 'N', "numeric_", kFloatingDecimalType},
    {2202, 2207, "regprocedure", "regprocedure", 4, 'N', "regprocedure"},
    {2203, 2208, "regoper", "regoper", 4, 'N', "regoper"},
    {2204, 2209, "regoperator", "regoperator", 4, 'N', "regoperator"},
    {2205, 2210, "regclass", "regclass", 4, 'N', "regclass", kRegClassType},
    {2206, 2211, "regtype", "regtype", 4, 'N', "regtype", kRegTypeType},
    {2249, 2287, "record", "record", -1, 'P', "record_"},
    {2275, 1263, "cstring", "cstring", -2, 'P', "cstring_"},
    {2277, 0, "anyarray", "anyarray", -1, 'P', "anyarray_"},
    {type_oid::kVoid, 0, "void", "void", 4, 'P', "void_"},
    {2279, 0, "trigger", "trigger", 4, 'P', "trigger_"},
    {2281, 0, "internal", "internal", 8, 'P', "internal_"},
    {type_oid::kUuid, 2951, "uuid", "uuid", 16, 'U', "uuid_", kUuidType},
    {3500, 0, "anyenum", "anyenum", 4, 'P', "anyenum_"},
    {type_oid::kJsonb, 3807, "jsonb", "jsonb", -1, 'U', "jsonb_", kJsonbType},
    {4089, 4090, "regnamespace", "regnamespace", 4, 'N', "regnamespace", kRegNamespaceType},
    {4096, 4097, "regrole", "regrole", 4, 'N', "regrole", kRegRoleType},
});

/// What tells one row of pg_type from another.
auto KindInPostgres(Type type) {
  return std::tuple(
      type.id, type.element_id,
      type.in_postgres >= PostgresType::kOid ? type.in_postgres : PostgresType::kSame);
}

bool IsArrayInPostgres(Type type) {
  return type.is_array() && type.array_form != ArrayForm::kVector;
}

/// Requires: `type` is no enum, and no array but a vector.
const BuiltInType& BuiltInTypeOf(Type type) {
  if (type.id == TypeId::kText && type.max_length != 0) {
    return *FindBuiltInOid(type_oid::kVarchar);
  }
  const auto* const found = std::ranges::find_if(kBuiltInTypes, [&](const BuiltInType& row) {
    return row.type && KindInPostgres(*row.type) == KindInPostgres(type);
  });
  Require(found != kBuiltInTypes.end(), "every type has an OID");
  return *found;
}

Type WithModifier(Type type, std::int32_t modifier) {
  if (type.id == TypeId::kNumeric) {
    const std::optional<NumericDigits> digits = DigitsOfModifier(modifier);
    if (digits && digits->precision <= kMaxNumericDigits && digits->scale >= 0 &&
        digits->scale <= digits->precision) {
      return Type::Numeric(digits->precision, digits->scale);
    }
  } else if (type.is_string()) {
    type.max_length = std::max(CharactersOfModifier(modifier), 0);
  } else if (modifier >= 0 && (type.is_timestamp() || type.id == TypeId::kTime)) {
    type.dropped_digits = std::max(kMicrosecondDigits - modifier, 0);
  }
  return type;
}

}  // namespace

std::span<const BuiltInType> BuiltInTypes() { return kBuiltInTypes; }

const BuiltInType* FindBuiltInOid(Oid oid) {
  const auto* const found = std::ranges::find_if(kBuiltInTypes, [&](const BuiltInType& row) {
    return row.oid == oid || row.array_oid == oid;
  });
  return oid == 0 || found == kBuiltInTypes.end() ? nullptr : found;
}

Oid OidOf(Type type) {
  const Type element = type.element();
  if (element.id == TypeId::kEnum) {
    return type_oid::kFirstEnum + 2 * static_cast<Oid>(element.labels.definition->id()) +
           (type.is_array() ? 1 : 0);
  }
  return IsArrayInPostgres(type) ? BuiltInTypeOf(element).array_oid : BuiltInTypeOf(type).oid;
}

std::int16_t LengthOf(Type type) {
  if (type.id == TypeId::kEnum) {
    return sizeof(Oid);
  }
  return type.is_array() ? std::int16_t{-1} : BuiltInTypeOf(type).length;
}

std::int32_t ModifierOf(Type type) {
  if (type.element().id == TypeId::kNumeric && type.precision != 0) {
    return (type.precision << 16 | type.scale) + kModifierBias;
  }
  if (type.max_length != 0) {
    return static_cast<std::int32_t>(type.max_length + kModifierBias);
  }
  return type.dropped_digits != 0 ? kMicrosecondDigits - type.dropped_digits : kNoModifier;
}

std::optional<Type> TypeOfOid(Oid oid, std::int32_t modifier) {
  const BuiltInType* const row = FindBuiltInOid(oid);
  if (row == nullptr || !row->type || (oid != row->oid && row->type->is_array())) {
    return std::nullopt;
  }
  const Type type = WithModifier(*row->type, modifier);
  return oid == row->oid ? type : Type::ArrayOf(type);
}

std::optional<NumericDigits> DigitsOfModifier(std::int32_t modifier) {
  if (modifier < kModifierBias) {
    return std::nullopt;
  }
  // The precision is in the high half, above an 11-bit signed scale.
  const int packed = modifier - kModifierBias;
  return NumericDigits{packed >> 16, ((packed & 0x7FF) ^ 0x400) - 0x400};
}

int CharactersOfModifier(std::int32_t modifier) {
  return modifier < kModifierBias ? -1 : modifier - kModifierBias;
}

}  // namespace orrery
