#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "proto/types/type.h"

// How PostgreSQL numbers its types, for its wire protocol and its catalog.

namespace orrery {

using Oid = std::uint32_t;

/// PostgreSQL fixes these numbers.
namespace type_oid {
inline constexpr Oid kBool = 16;
inline constexpr Oid kBytea = 17;
inline constexpr Oid kInternalChar = 18;
inline constexpr Oid kName = 19;
inline constexpr Oid kInt8 = 20;
inline constexpr Oid kInt2 = 21;
inline constexpr Oid kInt2Vector = 22;
inline constexpr Oid kInt4 = 23;
inline constexpr Oid kText = 25;
inline constexpr Oid kOid = 26;
inline constexpr Oid kOidVector = 30;
inline constexpr Oid kJson = 114;
inline constexpr Oid kFloat4 = 700;
inline constexpr Oid kFloat8 = 701;
inline constexpr Oid kUnknown = 705;
inline constexpr Oid kBpchar = 1042;
inline constexpr Oid kVarchar = 1043;
inline constexpr Oid kDate = 1082;
inline constexpr Oid kTime = 1083;
inline constexpr Oid kTimestamp = 1114;
inline constexpr Oid kTimestampTz = 1184;
inline constexpr Oid kInterval = 1186;
inline constexpr Oid kTimeTz = 1266;
inline constexpr Oid kNumeric = 1700;
inline constexpr Oid kVoid = 2278;
inline constexpr Oid kUuid = 2950;
inline constexpr Oid kJsonb = 3802;
/// An enum is this plus twice its id, and its array is the next number.
inline constexpr Oid kFirstEnum = 0x6000'0000;
}  // namespace type_oid

inline constexpr std::int32_t kNoModifier = -1;

/// A row of pg_type. Its array type is named `_name`, has category `A` and varies in length.
struct BuiltInType {
  Oid oid;
  /// 0 if it has none.
  Oid array_oid;
  /// `int4`.
  std::string_view name;
  /// `integer`, as `format_type` has it.
  std::string_view sql_name;
  /// Negative if it varies.
  std::int16_t length;
  /// `typcategory`.
  char category;
  /// What `in`, `out`, `recv` and `send` follow in the names of its functions: `int4`, `date_`.
  std::string_view function_stem;
  /// What holds its values, without a modifier. Nothing if Orrery only knows its name.
  std::optional<Type> type;
};

/// By OID.
[[nodiscard]] std::span<const BuiltInType> BuiltInTypes();
/// The type with this `oid` or `array_oid`, or null.
[[nodiscard]] const BuiltInType* FindBuiltInOid(Oid oid);

[[nodiscard]] Oid OidOf(Type type);
/// `typlen`.
[[nodiscard]] std::int16_t LengthOf(Type type);
/// `atttypmod`.
[[nodiscard]] std::int32_t ModifierOf(Type type);
/// Nothing for an enum, and for a type that Orrery lacks. A modifier that it cannot hold is left
/// out.
[[nodiscard]] std::optional<Type> TypeOfOid(Oid oid, std::int32_t modifier = kNoModifier);

/// What a modifier says. It may be more than Orrery can hold.
struct NumericDigits {
  int precision;
  int scale;
};
[[nodiscard]] std::optional<NumericDigits> DigitsOfModifier(std::int32_t modifier);
/// Of a varchar(n) or a char(n). Negative for none.
[[nodiscard]] int CharactersOfModifier(std::int32_t modifier);

}  // namespace orrery
