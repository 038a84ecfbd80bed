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
  std::vector<std::string> labels;     ///< In their order.
  std::vector<std::string> label_ids;  ///< Each outlasts a renaming of its label.
};

/// How the source writes a value, where Orrery would not read that text rightly.
enum class TextForm {
  kPlain,
  kPadded,  ///< A char(n), whose trailing spaces mean nothing.
  kMoney,   ///< In any locale's form, with as many decimal places as the type has.
  kBits,    ///< A whole number, as the bytea of its big-endian bytes.
};

struct ResultColumn {
  std::string name;
  /// Empty for a number whose precision and scale are not declared, or exceed Orrery's.
  std::optional<Type> type;
  TextForm form = TextForm::kPlain;
  bool finer_than_microseconds = false;
  /// For text, or an array of it, that is of this type in the source.
  std::optional<SourceEnum> enum_type;

  // Only `SourceDatabase::Columns` gives the rest.

  /// Outlasts a renaming, and is never used again in its table. 0 if the source has none.
  std::int64_t id = 0;
  /// In the source's own SQL, such as `character varying(20)`.
  std::string declared_type;
  bool nullable = true;
  /// What the source does with this text that Orrery does not, such as `ignores case`.
  std::string other_comparison;
  /// Goes between this column and a foreign key to it, if equal values may be spelled differently.
  std::string loose_equality;
};

struct CatalogTable {
  std::string name;
  std::string schema;
  /// The quoted name, with its schema. It gives the rows of partitions and inheriting tables too.
  std::string sql_name;
  /// A view, a partition, or a table that inherits all its columns: other tables show its rows.
  bool is_derived = false;
  /// Outlasts a renaming. 0 if the source has none.
  std::int64_t id = 0;
};

/// Only keys that hold for all the rows that `CatalogTable::sql_name` gives.
struct TableKeys {
  std::vector<std::string> primary_key;
  /// The others, shortest first. Their columns may be nullable. None is partial or computed.
  std::vector<std::vector<std::string>> unique_keys;
  /// Each has its `referenced_schema`.
  std::vector<ForeignKeyDescription> foreign_keys;
};

enum class Dialect { kPostgres, kMySql, kOther };

/// Appends at least one row to `rows`, in the format of copy_text.h, or returns false at the end.
using RowStream = std::function<bool(std::string& rows)>;

/// A connection that only reads another database. Calls throw Error, whose message names the
/// database and never holds a password.
///
/// Thread safety: one thread at a time.
class SourceDatabase {
 public:
  virtual ~SourceDatabase() = default;

  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual Dialect dialect() const = 0;

  /// Makes all later calls see one state of `tables`, which nobody can truncate or alter until the
  /// next snapshot or the end of the connection. It first waits for those who are doing so.
  /// Throws: kPermissionDenied, rather than miss rows that row-level security hides.
  virtual void BeginSnapshot(const std::vector<CatalogTable>& tables) = 0;

  [[nodiscard]] virtual std::vector<ResultColumn> Describe(const std::string& query) = 0;
  /// Requires: the last stream was read to its end, and this object outlives the new one.
  [[nodiscard]] virtual RowStream Run(const std::string& query,
                                      std::optional<std::size_t> row_limit) = 0;

  /// The tables and views of `schema`, or of the connection's own if that is empty, by name.
  [[nodiscard]] virtual std::vector<CatalogTable> Tables(const std::string& schema) = 0;
  [[nodiscard]] virtual std::vector<ResultColumn> Columns(const CatalogTable& table) = 0;
  [[nodiscard]] virtual TableKeys Keys(const CatalogTable& table) = 0;

  [[nodiscard]] virtual std::string QuoteName(std::string_view name) const = 0;
  /// Requires: a number or a time.
  [[nodiscard]] virtual std::string Literal(const Value& value) const = 0;
};

/// Sorts them shortest first, without repeats and without the primary key.
void TidyUniqueKeys(TableKeys& keys);

/// The type for a source's numeric(precision, scale), if Orrery has one.
[[nodiscard]] std::optional<Type> DeclaredNumeric(int precision, int scale);
/// The type for a source's char(length), which is text if that is unknown or too long.
[[nodiscard]] Type DeclaredChar(std::int64_t length);
/// A time or timestamp with so many digits after the second, which are negative if unknown.
[[nodiscard]] Type DeclaredTime(Type type, int digits);

}  // namespace orrery::sources
