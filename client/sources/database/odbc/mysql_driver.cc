#include "client/sources/database/odbc/mysql_driver.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/sources/database/odbc/cursor.h"
#include "client/sources/database/odbc/result_columns.h"
#include "proto/types/error.h"
#include "proto/types/value_text.h"

namespace orrery::sources::odbc {
namespace {

/// The server sees no deadlock in which two connections of ours take part.
constexpr const char* kShortLockWaits = "SET lock_wait_timeout = 60";

constexpr const char* kMySqlTables = R"(
  SELECT table_name, table_schema, table_type = 'VIEW' FROM information_schema.tables
  WHERE table_schema = {} AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED', 'VIEW'))";

constexpr const char* kMySqlEngine = R"(
  SELECT engine FROM information_schema.tables WHERE {} AND engine IN (
    SELECT engine FROM information_schema.engines WHERE transactions = 'NO'))";

constexpr const char* kMySqlColumns = R"(
  SELECT column_name, column_type, is_nullable, data_type, collation_name
  FROM information_schema.columns WHERE {} ORDER BY ordinal_position)";

constexpr const char* kMySqlUniqueKeys = R"(
  SELECT index_name, column_name FROM information_schema.statistics
  WHERE {} AND non_unique = 0 ORDER BY seq_in_index)";

constexpr const char* kMySqlForeignKeys = R"(
  SELECT ordinal_position, column_name, referenced_column_name, referenced_table_schema,
         referenced_table_name
  FROM information_schema.key_column_usage WHERE {} AND referenced_table_name IS NOT NULL
  ORDER BY constraint_name, ordinal_position)";

/// It means the same under every sql_mode.
std::string MySqlText(const std::string& text) {
  return "_utf8 x'" + absl::BytesToHexString(text) + "'";
}

std::string IsAbout(const CatalogTable& table) {
  return fmt::format("table_schema = {} AND table_name = {}", MySqlText(table.schema),
                     MySqlText(table.name));
}

bool IsInstant(const FetchedColumn& column) {
  return absl::EqualsIgnoreCase(column.declared.type_name, "timestamp");
}

std::vector<FetchedColumn> MySqlColumns(const Handle& statement) {
  std::vector<FetchedColumn> columns = ResultColumns(statement);
  for (FetchedColumn& column : columns) {
    std::optional<Type>& type = column.description.type;
    if (column.c_type == SQL_C_WCHAR) {
      // As many bytes hold it in UTF-8. Its char, which enums pass for, is shown unpadded.
      column.c_type = SQL_C_CHAR;
      type = kTextType;
    } else if (IsInstant(column)) {
      type->id = TypeId::kTimestampTz;
      column.suffix = "+00";
    } else if (type && type->id == TypeId::kTime) {
      // It runs from -838 hours to 838.
      type = kIntervalType;
    } else if (type == kByteaType && absl::EqualsIgnoreCase(column.declared.type_name, "bit")) {
      type = column.declared.size <= std::numeric_limits<std::int64_t>::digits
                 ? kBigIntType
                 : Type::Numeric(20, 0);
      column.description.form = TextForm::kBits;
    }
  }
  return columns;
}

/// The same rows with their instants in UTC. The query itself keeps the session's zone, in which an
/// hour of each year comes twice.
std::string WithUtcInstants(const std::string& query, const std::vector<FetchedColumn>& columns) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const FetchedColumn& column : columns) {
    const std::string& name = names.emplace_back(fmt::format("c{}", names.size()));
    values.push_back(!IsInstant(column)
                         ? name
                         : fmt::format("CAST(IF({0} = 0, {0}, TIMESTAMP '1970-01-01 00:00:00' + "
                                       "INTERVAL UNIX_TIMESTAMP({0}) SECOND) AS CHAR(26))",
                                       name));
  }
  // The line break ends a comment at the end of the query.
  return fmt::format("SELECT {} FROM (WITH orrery_rows ({}) AS ({}\n) SELECT * FROM orrery_rows) r",
                     fmt::join(values, ", "), fmt::join(names, ", "), query);
}

class MySqlDriver final : public SourceDatabase {
 public:
  explicit MySqlDriver(std::unique_ptr<Connection> connection)
      : connection_(std::move(connection)) {
    connection_->Query("SET character_set_results = utf8mb4");
    LimitRows(std::nullopt);
    connection_->Query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    connection_->Query("START TRANSACTION");
  }

  [[nodiscard]] const std::string& name() const override { return connection_->target().name(); }
  [[nodiscard]] Dialect dialect() const override { return Dialect::kMySql; }

  void BeginSnapshot(const std::vector<CatalogTable>& tables) override {
    lock_holder_.reset();
    // Only in UTC does a literal name one instant.
    connection_->Query("SET time_zone = '+00:00'");
    connection_->Query("START TRANSACTION");
    // This locks a table's definition, and InnoDB takes its snapshot only when a row is read.
    for (const CatalogTable& table : tables) {
      connection_->Query(fmt::format("SELECT 1 FROM {} LIMIT 0", table.sql_name));
    }
    HoldTablesWithoutSnapshots(tables);
    has_snapshot_ = true;
  }

  std::vector<ResultColumn> Describe(const std::string& query) override {
    return Descriptions(MySqlColumns(*Prepare(connection_->handle(), query)));
  }

  RowStream Run(const std::string& query, std::optional<std::size_t> row_limit) override {
    const Handle& handle = connection_->handle();
    std::vector<FetchedColumn> columns = MySqlColumns(*Prepare(handle, query));
    std::string sql = query;
    if (!has_snapshot_ && std::ranges::any_of(columns, IsInstant)) {
      sql = WithUtcInstants(query, columns);
    } else if (constexpr std::string_view kSelect = "SELECT ";
               lock_holder_ && sql.starts_with(kSelect)) {
      // A plain read would queue behind the writers that wait for our own lock.
      sql.insert(kSelect.size(), "HIGH_PRIORITY ");
    }
    LimitRows(row_limit);
    std::unique_ptr<Handle> statement = Execute(handle, sql);
    // Only now are the sizes of computed columns certain.
    std::vector<FetchedColumn> fetched = MySqlColumns(*statement);
    for (std::size_t i = 0; i < std::min(columns.size(), fetched.size()); ++i) {
      fetched[i].suffix = columns[i].suffix;
      fetched[i].description.name = columns[i].description.name;
    }
    auto cursor = std::make_shared<Cursor>(std::move(statement), std::move(fetched));
    return [this, cursor = std::move(cursor)](std::string& rows) mutable {
      if (cursor && cursor->AppendRows(rows)) {
        return true;
      }
      cursor.reset();
      LimitRows(std::nullopt);
      return false;
    };
  }

  std::vector<CatalogTable> Tables(const std::string& schema) override {
    std::vector<CatalogTable> tables;
    for (const Row& row : connection_->Query(
             fmt::format(kMySqlTables, schema.empty() ? "DATABASE()" : MySqlText(schema)))) {
      tables.push_back(
          {row[0], row[1], QuoteName(row[1]) + "." + QuoteName(row[0]), row[2] == "1"});
    }
    std::ranges::sort(tables, {}, &CatalogTable::name);
    return tables;
  }

  std::vector<ResultColumn> Columns(const CatalogTable& table) override {
    const std::vector<Row> declared =
        connection_->Query(fmt::format(kMySqlColumns, IsAbout(table)));
    // A star leaves out the columns that are INVISIBLE.
    std::vector<std::string> names;
    for (const Row& row : declared) {
      names.push_back(QuoteName(row[0]));
    }
    std::vector<ResultColumn> columns =
        Describe(fmt::format("SELECT {} FROM {}", fmt::join(names, ", "), table.sql_name));
    for (const Row& row : declared) {
      const auto column = std::ranges::find(columns, row[0], &ResultColumn::name);
      if (column == columns.end()) {
        continue;
      }
      column->declared_type = row[1];
      column->nullable = row[2] == "YES";
      // Even a binary collation ignores trailing spaces.
      column->loose_equality = column->type == kTextType ? "=" : "";
      if (row[3] == "enum" || row[3] == "set") {
        column->other_comparison = "sorts labels in their declared order";
      } else if (row[4].ends_with("_ci")) {
        column->other_comparison = "ignores case";
      }
    }
    return columns;
  }

  TableKeys Keys(const CatalogTable& table) override {
    const std::vector<ResultColumn> shown = Columns(table);
    const auto is_shown = [&](const std::string& column) {
      return std::ranges::count(shown, column, &ResultColumn::name) > 0;
    };
    std::map<std::string, Row> indexes;
    for (const Row& row : connection_->Query(fmt::format(kMySqlUniqueKeys, IsAbout(table)))) {
      // Each key of a table with system versions ends with this, which its current rows share.
      if (row[1] != "row_end" || is_shown(row[1])) {
        indexes[row[0]].push_back(row[1]);
      }
    }
    TableKeys keys;
    for (auto& [index, columns] : indexes) {
      if (std::ranges::all_of(columns, is_shown)) {
        (index == "PRIMARY" ? keys.primary_key : keys.unique_keys.emplace_back()) = columns;
      }
    }
    TidyUniqueKeys(keys);
    for (const Row& row : connection_->Query(fmt::format(kMySqlForeignKeys, IsAbout(table)))) {
      if (row[0] == "1") {
        keys.foreign_keys.push_back({.referenced_table = row[4], .referenced_schema = row[3]});
      }
      keys.foreign_keys.back().columns.push_back(row[1]);
      keys.foreign_keys.back().referenced_columns.push_back(row[2]);
    }
    std::erase_if(keys.foreign_keys,
                  [&](const auto& key) { return !std::ranges::all_of(key.columns, is_shown); });
    return keys;
  }

  [[nodiscard]] std::string QuoteName(std::string_view name) const override {
    return '`' + absl::StrReplaceAll(std::string(name), {{"`", "``"}}) + '`';
  }

  [[nodiscard]] std::string Literal(const Value& value) const override {
    const std::string text = ValueText(value);
    return value.type().is_time() ? "'" + text.substr(0, text.find('+')) + "'" : text;
  }

 private:
  /// A query's own LIMIT overrides this.
  void LimitRows(std::optional<std::size_t> count) {
    const std::uint64_t limit = count.value_or(std::numeric_limits<std::uint64_t>::max());
    if (std::exchange(row_limit_, limit) != limit) {
      connection_->Query(fmt::format("SET sql_select_limit = {}", limit));
    }
  }

  /// MyISAM, Aria and the like stay as they are only while their writers wait. A connection that
  /// locks tables can read no others, so a second one does it.
  void HoldTablesWithoutSnapshots(const std::vector<CatalogTable>& tables) {
    std::vector<std::string> names;
    for (const CatalogTable& table : tables) {
      if (!connection_->Query(fmt::format(kMySqlEngine, IsAbout(table))).empty()) {
        names.push_back(table.sql_name);
      }
    }
    if (names.empty()) {
      return;
    }
    lock_holder_ = std::make_unique<Connection>(connection_->target());
    connection_->Query(kShortLockWaits);
    lock_holder_->Query(kShortLockWaits);
    // The server ends an idle connection, and its locks with it.
    lock_holder_->Query("SET wait_timeout = 2000000");
    try {
      lock_holder_->Query(fmt::format("LOCK TABLES {} READ", fmt::join(names, " READ, ")));
    } catch (const Error& error) {
      Fail(error.code(),
           "Table {} has no transactions, so it must be locked while it is read. Grant LOCK TABLES "
           "on its database to this user, or make it InnoDB. {}",
           names.front(), error.what());
    }
  }

  std::unique_ptr<Connection> connection_;
  std::unique_ptr<Connection> lock_holder_;
  std::optional<std::uint64_t> row_limit_;
  bool has_snapshot_ = false;
};

}  // namespace

std::shared_ptr<SourceDatabase> ReadAsMySql(std::unique_ptr<Connection> connection) {
  return std::make_shared<MySqlDriver>(std::move(connection));
}

}  // namespace orrery::sources::odbc
