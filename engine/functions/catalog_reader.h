#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/types/postgres_oids.h"
#include "proto/types/value.h"

namespace orrery {

/// What `has_table_privilege` and its kin ask. The values are text for a name, or else a number.
struct PrivilegeQuestion {
  enum class Subject { kTable, kColumn, kAnyColumn, kSchema, kDatabase, kRole, kBuiltIn };

  Subject subject = Subject::kTable;
  /// NULL for the caller.
  Value user;
  /// A table is always a number.
  Value object;
  Value column;
  /// Separated by commas. Any of them will do.
  std::string_view privileges;
};

/// One statement's view of the catalog, for the functions that read it. All give nothing for an OID
/// that is unknown or hidden.
///
/// Thread safety: safe.
class CatalogReader {
 public:
  using Text = std::optional<std::string>;

  virtual ~CatalogReader() = default;

  [[nodiscard]] virtual Text TypeName(Oid type, std::optional<std::int32_t> modifier) const = 0;
  [[nodiscard]] virtual Text UserName(Oid user) const = 0;

  [[nodiscard]] virtual Text ConstraintDefinition(Oid constraint, bool is_pretty) const = 0;
  /// The whole statement for `part` 0.
  [[nodiscard]] virtual Text IndexDefinition(Oid index, std::int64_t part,
                                             bool is_pretty) const = 0;
  [[nodiscard]] virtual Text ViewQuery(Oid view) const = 0;
  [[nodiscard]] virtual Text FunctionArguments(Oid function) const = 0;
  [[nodiscard]] virtual Text FunctionResult(Oid function) const = 0;

  /// `table` is the one that lists the object, such as `pg_class`, or empty for any. `column` is 0
  /// for the whole.
  [[nodiscard]] virtual Text Comment(Oid object, std::string_view table,
                                     std::int64_t column) const = 0;

  /// Whether the search path finds it by its name alone.
  [[nodiscard]] virtual std::optional<bool> IsRelationOnPath(Oid relation) const = 0;
  [[nodiscard]] virtual std::optional<bool> IsTypeOnPath(Oid type) const = 0;
  /// 0 if the session has none.
  [[nodiscard]] virtual Oid TemporarySchema() const = 0;

  [[nodiscard]] virtual std::optional<std::int64_t> DiskBytes(Oid relation) const = 0;
  /// `database` is a name or a number. Throws: kNotFound.
  [[nodiscard]] virtual std::optional<std::int64_t> DatabaseBytes(const Value& database) const = 0;

  /// Throws: kNotFound for an unknown name, kBadValue for an unknown privilege, and
  /// kPermissionDenied if a limited caller asks about another.
  [[nodiscard]] virtual std::optional<bool> HasPrivilege(
      const PrivilegeQuestion& question) const = 0;
};

}  // namespace orrery
