#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/table_description.h"
#include "proto/types/value.h"

namespace orrery::sources {

struct SourceEnum {
  std::string name;
  std::vector<std::string> labels;  ///< In their order.
};

struct ResultColumn {
  std::string name;
  /// Empty for a number whose precision and scale are not declared, or exceed Orrery's.
  std::optional<Type> type;
  /// A char(n), whose trailing spaces mean nothing.
  bool padded = false;
  bool finer_than_microseconds = false;
  /// For text, or an array of it, that is of this type in the source.
  std::optional<SourceEnum> enum_type;
};

struct CatalogTable {
  std::string name;
  std::string schema;
  /// The quoted name, with its schema.
  std::string sql_name;
  /// A view or a partition, whose rows are those of other tables.
  bool is_derived = false;
};

struct TableKeys {
  std::vector<std::string> primary_key;
  /// A table of another schema is named `schema.table`.
  std::vector<ForeignKeyDescription> foreign_keys;
};

/// Appends at least one row to `rows`, in the format of copy_text.h, or returns false at the end.
using RowStream = std::function<bool(std::string& rows)>;

/// One read-only transaction in another database. Calls throw Error, whose message names the
/// database and never holds a password.
///
/// Thread safety: one thread at a time.
class SourceDatabase {
 public:
  virtual ~SourceDatabase() = default;

  [[nodiscard]] virtual const std::string& name() const = 0;

  [[nodiscard]] virtual std::vector<ResultColumn> Describe(const std::string& query) = 0;
  /// Requires: the last stream was read to its end, and this object outlives the new one.
  [[nodiscard]] virtual RowStream Run(const std::string& query,
                                      std::optional<std::size_t> row_limit) = 0;

  /// The tables and views of `schema`, or of the connection's own if that is empty, by name.
  [[nodiscard]] virtual std::vector<CatalogTable> Tables(const std::string& schema) = 0;
  [[nodiscard]] virtual TableKeys Keys(const CatalogTable& table) = 0;

  [[nodiscard]] virtual std::string QuoteName(std::string_view name) const = 0;
  /// Requires: a number or a time.
  [[nodiscard]] virtual std::string Literal(const Value& value) const = 0;
};

/// The type for a source's numeric(precision, scale), if Orrery has one.
[[nodiscard]] std::optional<Type> DeclaredNumeric(int precision, int scale);
/// The type for a source's char(length), which is text if that is unknown or too long.
[[nodiscard]] Type DeclaredChar(std::int64_t length);
/// A time or timestamp with so many digits after the second, which are negative if unknown.
[[nodiscard]] Type DeclaredTime(Type type, int digits);

}  // namespace orrery::sources
