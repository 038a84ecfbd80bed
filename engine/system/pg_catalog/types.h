#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/system/pg_catalog/picture.h"

// What PostgreSQL's catalog says of types, and of the functions that read and write their values.

namespace orrery::pg_catalog {

inline constexpr Oid kDefaultCollationOid = 100;
inline constexpr Oid kCCollationOid = 950;

/// A built-in type or an enum, or an array of one. Neither pointer is set for an unknown OID.
struct TypeFacts {
  Oid oid = 0;
  const BuiltInType* built_in = nullptr;
  const Enum* enumeration = nullptr;
  bool is_array = false;

  [[nodiscard]] bool is_known() const { return built_in != nullptr || enumeration != nullptr; }

  /// These require that it is known. Its name is as in `int4` and `_int4`.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string_view schema_name() const;
  [[nodiscard]] int length() const;
  [[nodiscard]] bool is_by_value() const;
  [[nodiscard]] char alignment() const;
  [[nodiscard]] char storage() const;
  [[nodiscard]] Oid collation() const;
  /// 0 if it cannot be subscripted.
  [[nodiscard]] Oid element() const;
  /// The operator class of an index on it.
  [[nodiscard]] Oid operator_class() const;
};

/// All arrays share that of anyarray, and all enums that of anyenum.
[[nodiscard]] Oid OperatorClassOf(Oid type);

[[nodiscard]] TypeFacts FactsOf(const Picture& picture, Oid oid);
[[nodiscard]] TypeFacts FactsOf(const Attribute& column);

/// As `format_type` writes it. Nothing for an unknown OID.
[[nodiscard]] std::optional<std::string> TypeText(const Picture& picture, Oid oid,
                                                  std::optional<std::int32_t> modifier);
/// The reverse, for any spelling.
[[nodiscard]] std::optional<Oid> FindType(const Picture& picture, std::string_view text);

enum class Transfer { kInput, kOutput, kReceive, kSend };

/// Drivers tell by these how a type travels. They cannot be called.
struct Procedure {
  Oid oid = 0;
  std::string name;
  Transfer transfer = Transfer::kInput;
  /// Of the values that it reads or writes.
  Oid type = 0;

  [[nodiscard]] Oid argument() const;
  [[nodiscard]] Oid result() const;
};

[[nodiscard]] const std::vector<Procedure>& Procedures();
[[nodiscard]] const Procedure& ProcedureOf(const TypeFacts& type, Transfer transfer);

}  // namespace orrery::pg_catalog
