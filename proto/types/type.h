#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "proto/types/int128.h"

namespace orrery {

/// The numbers are stored in files, so they never change.
enum class TypeId : std::uint8_t {
  kNone = 0,  ///< The element of a type that is no array.
  kBoolean = 1,
  kSmallInt = 2,
  kInteger = 3,
  kBigInt = 4,
  kReal = 5,
  kDouble = 6,
  kNumeric = 7,
  kText = 8,
  kDate = 9,          ///< Days since 1970-01-01.
  kTimestamp = 10,    ///< Microseconds since 1970-01-01 00:00.
  kTimestampTz = 11,  ///< The same, in UTC.
  kInterval = 12,     ///< See interval.h.
  kTime = 13,         ///< Microseconds since midnight, up to 24:00.
  kUuid = 14,         ///< See uuid.h.
  kBytea = 15,
  kChar = 16,        ///< Held without its trailing spaces, and padded when it is shown.
  kJson = 17,        ///< Valid JSON, as it was written.
  kJsonb = 18,       ///< See jsonb.h.
  kArray = 19,       ///< See array.h.
  kEnum = 20,        ///< See enum_type.h.
  kObjectName = 21,  ///< regclass and its kin, which no table has. See object_name.h.
};

/// How values lie in memory. There are only four, so that every kernel has few instances. Each type
/// is held so that its physical values sort as it does in SQL, apart from `Type::has_synonyms`.
enum class Physical : std::uint8_t {
  kInt64,   ///< std::int64_t: booleans (0, 1), integers, dates, times, numerics up to 18 digits.
  kInt128,  ///< Int128: wider numerics, floating decimals, intervals and UUIDs.
  kDouble,  ///< double: a real is a double that a float can hold.
  kText,    ///< std::string_view: text as valid UTF-8, and the bytes of the other types.
};

inline constexpr int kMaxNumericDigits = 38;
inline constexpr int kMaxInt64Digits = 18;
/// Of a char(n), which takes that room whenever it is shown.
inline constexpr int kMaxPaddedLength = 10'000;
inline constexpr int kMicrosecondDigits = 6;
inline constexpr std::int64_t kMicrosPerSecond = 1'000'000;
inline constexpr std::int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;
/// `infinity` and `-infinity`, for dates and timestamps alike.
inline constexpr std::int64_t kTimeInfinity = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t kTimeMinusInfinity = std::numeric_limits<std::int64_t>::min();

/// Notes that PostgreSQL gives an expression another type, which decides what follows from it.
/// Tables have only `kSame`, and results also have the types of PostgreSQL's catalog.
enum class PostgresType : std::uint8_t {
  kSame,
  /// A bigint that stands for an integer, as `a * b` does, or a numeric that stands for a bigint.
  kNarrowerInteger,
  /// A numeric that stands for one without a precision, as `1.5::numeric` does.
  kBareNumeric,

  // The catalog's types: a bigint, two kinds of text, and the kinds of `TypeId::kObjectName`.
  kOid,
  kName,
  kInternalChar,
  kRegClass,
  kRegType,
  kRegProc,
  kRegNamespace,
  kRegRole,
};

/// Tables have only `kPlain`. All forms have the same bytes.
enum class ArrayForm : std::uint8_t {
  kPlain,
  kVector,    ///< int2vector and oidvector, which start at 0 and are written `1 2`.
  kFromZero,  ///< A vector that was cast to an array: `[0:1]={1,2}`.
};

class EnumType;

/// An enum's labels, which live as long as the program. Adding one makes no other type.
struct EnumReference {
  const EnumType* definition = nullptr;

  [[nodiscard]] bool NamesSameType(EnumReference other) const;
  friend constexpr bool operator==(EnumReference left, EnumReference right) {
    return left.definition == right.definition || left.NamesSameType(right);
  }
};

/// In an array's type, the fields after `id` describe its elements.
struct Type {
  TypeId id = TypeId::kText;
  std::uint8_t precision = 0;    ///< Numerics: the number of digits; 0 for a floating decimal.
  std::uint8_t scale = 0;        ///< Numerics: the value is the stored integer / 10^scale.
  std::uint32_t max_length = 0;  ///< varchar(n) and char(n): characters; 0 is unlimited.
  PostgresType in_postgres = PostgresType::kSame;
  std::uint8_t dropped_digits = 0;  ///< timestamp(p) and time(p): 6 - p.
  TypeId element_id = TypeId::kNone;
  ArrayForm array_form = ArrayForm::kPlain;
  EnumReference labels;

  static constexpr Type Numeric(int precision, int scale) {
    return {TypeId::kNumeric, static_cast<std::uint8_t>(precision),
            static_cast<std::uint8_t>(scale)};
  }

  /// Requires: `element` is no array.
  static constexpr Type ArrayOf(Type element, ArrayForm form = ArrayForm::kPlain) {
    element.array_form = form;
    element.element_id = element.id;
    element.id = TypeId::kArray;
    return element;
  }
  /// A type that is no array is its own element.
  [[nodiscard]] constexpr Type element() const {
    Type type = *this;
    type.id = is_array() ? element_id : id;
    type.element_id = TypeId::kNone;
    type.array_form = ArrayForm::kPlain;
    return type;
  }
  [[nodiscard]] constexpr int first_subscript() const {
    return array_form == ArrayForm::kPlain ? 1 : 0;
  }
  /// What stands for a type of PostgreSQL's catalog in tables and in the gRPC APIs.
  [[nodiscard]] constexpr Type ordinary() const {
    Type part = element();
    part.id = part.id == TypeId::kObjectName ? TypeId::kText : part.id;
    part.in_postgres = in_postgres >= PostgresType::kOid ? PostgresType::kSame : in_postgres;
    return is_array() ? ArrayOf(part) : part;
  }
  /// Without the limit of a varchar(n), char(n), timestamp(p) or time(p).
  [[nodiscard]] constexpr Type unlimited() const {
    Type type = *this;
    type.max_length = 0;
    type.dropped_digits = 0;
    return type;
  }

  [[nodiscard]] constexpr Physical physical() const {
    switch (id) {
      case TypeId::kReal:
      case TypeId::kDouble:
        return Physical::kDouble;
      case TypeId::kText:
      case TypeId::kBytea:
      case TypeId::kChar:
      case TypeId::kJson:
      case TypeId::kJsonb:
      case TypeId::kArray:
      case TypeId::kEnum:
      case TypeId::kObjectName:
        return Physical::kText;
      case TypeId::kInterval:
      case TypeId::kUuid:
        return Physical::kInt128;
      case TypeId::kNumeric:
        return precision > kMaxInt64Digits || precision == 0 ? Physical::kInt128 : Physical::kInt64;
      default:
        return Physical::kInt64;
    }
  }
  [[nodiscard]] constexpr bool is_integer() const {
    return id == TypeId::kSmallInt || id == TypeId::kInteger || id == TypeId::kBigInt;
  }
  [[nodiscard]] constexpr bool is_float() const { return physical() == Physical::kDouble; }
  /// A numeric whose values each have their own scale. In expressions only; see floating_decimal.h.
  [[nodiscard]] constexpr bool is_floating_decimal() const {
    return id == TypeId::kNumeric && precision == 0;
  }
  /// Held as an integer in units of `scale`.
  [[nodiscard]] constexpr bool is_exact_number() const {
    return is_integer() || (id == TypeId::kNumeric && precision != 0);
  }
  [[nodiscard]] constexpr bool is_number() const {
    return is_integer() || id == TypeId::kNumeric || is_float();
  }
  [[nodiscard]] constexpr bool is_timestamp() const {
    return id == TypeId::kTimestamp || id == TypeId::kTimestampTz;
  }
  [[nodiscard]] constexpr bool is_time() const { return is_timestamp() || id == TypeId::kDate; }
  [[nodiscard]] constexpr bool is_string() const {
    return id == TypeId::kText || id == TypeId::kChar;
  }
  [[nodiscard]] constexpr bool is_json() const {
    return id == TypeId::kJson || id == TypeId::kJsonb;
  }
  [[nodiscard]] constexpr bool is_array() const { return id == TypeId::kArray; }
  [[nodiscard]] constexpr bool is_object_name() const { return id == TypeId::kObjectName; }
  /// Its values point at bytes outside their column's array.
  [[nodiscard]] constexpr bool holds_views() const { return physical() == Physical::kText; }
  /// Its values tend to repeat, so a table gives them codes.
  [[nodiscard]] constexpr bool has_dictionary() const { return is_string() || id == TypeId::kEnum; }
  /// Equal values may be held, and shown, differently: `1 day` and `24 hours`. See synonyms.h.
  [[nodiscard]] constexpr bool has_synonyms() const {
    const Type part = element();
    return part.id == TypeId::kInterval || part.id == TypeId::kJsonb ||
           (is_array() && part.is_float());
  }

  /// The spelling in DDL, such as `numeric(12,2)`.
  [[nodiscard]] std::string ToString() const;

  friend constexpr bool operator==(const Type&, const Type&) = default;
};

inline constexpr Type kBooleanType{TypeId::kBoolean};
inline constexpr Type kSmallIntType{TypeId::kSmallInt};
inline constexpr Type kIntegerType{TypeId::kInteger};
inline constexpr Type kBigIntType{TypeId::kBigInt};
inline constexpr Type kRealType{TypeId::kReal};
inline constexpr Type kDoubleType{TypeId::kDouble};
inline constexpr Type kFloatingDecimalType{TypeId::kNumeric};
inline constexpr Type kTextType{TypeId::kText};
inline constexpr Type kDateType{TypeId::kDate};
inline constexpr Type kTimestampType{TypeId::kTimestamp};
inline constexpr Type kTimestampTzType{TypeId::kTimestampTz};
inline constexpr Type kIntervalType{TypeId::kInterval};
inline constexpr Type kTimeType{TypeId::kTime};
inline constexpr Type kUuidType{TypeId::kUuid};
inline constexpr Type kByteaType{TypeId::kBytea};
inline constexpr Type kCharType{TypeId::kChar};
inline constexpr Type kJsonType{TypeId::kJson};
inline constexpr Type kJsonbType{TypeId::kJsonb};
inline constexpr Type kTextArrayType = Type::ArrayOf(kTextType);

inline constexpr Type kOidType{.id = TypeId::kBigInt, .in_postgres = PostgresType::kOid};
inline constexpr Type kNameType{.in_postgres = PostgresType::kName};
inline constexpr Type kInternalCharType{.in_postgres = PostgresType::kInternalChar};
inline constexpr Type kInt2VectorType = Type::ArrayOf(kSmallIntType, ArrayForm::kVector);
inline constexpr Type kOidVectorType = Type::ArrayOf(kOidType, ArrayForm::kVector);
inline constexpr Type kRegClassType{.id = TypeId::kObjectName,
                                    .in_postgres = PostgresType::kRegClass};
inline constexpr Type kRegTypeType{.id = TypeId::kObjectName,
                                   .in_postgres = PostgresType::kRegType};
inline constexpr Type kRegProcType{.id = TypeId::kObjectName,
                                   .in_postgres = PostgresType::kRegProc};
inline constexpr Type kRegNamespaceType{.id = TypeId::kObjectName,
                                        .in_postgres = PostgresType::kRegNamespace};
inline constexpr Type kRegRoleType{.id = TypeId::kObjectName,
                                   .in_postgres = PostgresType::kRegRole};

/// Calls `visitor.template operator()<T>()` with the C++ type that holds `type`'s values:
/// `VisitPhysical(type, [&]<typename T>() { ... })`.
template <typename Visitor>
decltype(auto) VisitPhysical(Type type, Visitor&& visitor) {
  switch (type.physical()) {
    case Physical::kInt64:
      return visitor.template operator()<std::int64_t>();
    case Physical::kInt128:
      return visitor.template operator()<Int128>();
    case Physical::kDouble:
      return visitor.template operator()<double>();
    case Physical::kText:
      break;
  }
  return visitor.template operator()<std::string_view>();
}

}  // namespace orrery
