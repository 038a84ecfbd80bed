#include "client/sources/database/odbc/standard_driver.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/sources/database/odbc/cursor.h"
#include "proto/types/error.h"
#include "proto/types/value_text.h"

namespace orrery::sources::odbc {
namespace {

/// SQL Server's SNAPSHOT. Its REPEATABLE READ is not one: it sees rows that are inserted later.
constexpr SQLUINTEGER kSnapshotIsolation = 0x20;

// Positions in the results of the catalog functions, which ODBC fixes.
enum TableField { kCatalog, kSchema, kTableName, kTableType };
enum PrimaryKeyField { kKeyColumn = 3 };
enum ForeignKeyField { kReferencedColumn = 3, kReferringColumn = 7, kConstraintName = 11 };
enum IndexField { kNotUnique = 3, kIndexName = 5, kIndexColumn = 8, kIndexFilter = 12 };

/// An argument of a catalog function, which is left out if it is empty.
class Name {
 public:
  explicit Name(const std::string& text) : text_(ToUtf16(text)) {}
  [[nodiscard]] SQLWCHAR* get() { return text_.empty() ? nullptr : AsWide(text_); }
  [[nodiscard]] SQLSMALLINT size() const { return static_cast<SQLSMALLINT>(text_.size()); }

 private:
  std::u16string text_;
};

class StandardDriver final : public SourceDatabase {
 public:
  explicit StandardDriver(std::unique_ptr<Connection> connection)
      : connection_(std::move(connection)),
        quote_(connection_->TextInfo(SQL_IDENTIFIER_QUOTE_CHAR)) {
    connection_->Set(SQL_ATTR_ACCESS_MODE, SQL_MODE_READ_ONLY);
    connection_->Set(SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF);
  }

  [[nodiscard]] const std::string& name() const override { return connection_->target().name(); }
  [[nodiscard]] Dialect dialect() const override { return Dialect::kOther; }

  /// ODBC has no call that locks. Oracle and SQL Server fail a snapshot's read of an altered table.
  void BeginSnapshot(const std::vector<CatalogTable>& /*tables*/) override {
    const Handle& handle = connection_->handle();
    handle.Check(SQLEndTran(SQL_HANDLE_DBC, handle.get(), SQL_ROLLBACK));
    connection_->Set(SQL_ATTR_TXN_ISOLATION, SnapshotLevel());
  }

  std::vector<ResultColumn> Describe(const std::string& query) override {
    return Descriptions(ResultColumns(*Prepare(connection_->handle(), query)));
  }

  RowStream Run(const std::string& query, std::optional<std::size_t> row_limit) override {
    const auto cursor = std::make_shared<Cursor>(Execute(connection_->handle(), query, row_limit),
                                                 Fetching::kByBlock);
    return [cursor](std::string& rows) { return cursor->AppendRows(rows); };
  }

  std::vector<CatalogTable> Tables(const std::string& schema) override {
    const bool by_schema = HasSchemas();
    Name catalog(by_schema || schema.empty() ? connection_->TextInfo(SQL_DATABASE_NAME) : schema);
    Name owner(by_schema ? schema : "");
    Name types("TABLE,VIEW");
    std::set<std::string> schemas;
    std::vector<CatalogTable> tables;
    for (const Row& row : CatalogRows([&](SQLHSTMT statement) {
           return SQLTablesW(statement, catalog.get(), catalog.size(), owner.get(), owner.size(),
                             nullptr, 0, types.get(), types.size());
         })) {
      const std::string& place = row[by_schema ? kSchema : kCatalog];
      // The arguments are patterns, in which `_` matches any character.
      if (schema.empty() || place == schema) {
        schemas.insert(place);
        tables.push_back(
            {row[kTableName], place,
             (place.empty() ? "" : QuoteName(place) + ".") + QuoteName(row[kTableName]),
             row[kTableType] == "VIEW"});
      }
    }
    if (schemas.size() > 1) {
      Fail(ErrorCode::kInvalidArgument,
           "{} has tables in several schemas: {}. Choose one with --schema.", name(),
           fmt::join(schemas, ", "));
    }
    std::ranges::sort(tables, {}, &CatalogTable::name);
    return tables;
  }

  std::vector<ResultColumn> Columns(const CatalogTable& table) override {
    std::vector<ResultColumn> columns;
    for (const FetchedColumn& column :
         ResultColumns(*Prepare(connection_->handle(), "SELECT * FROM " + table.sql_name))) {
      const Declaration& declared = column.declared;
      ResultColumn& added = columns.emplace_back(column.description);
      added.declared_type =
          fmt::format("{}({},{})", declared.type_name, declared.size, declared.digits);
      added.nullable = declared.nullable != SQL_NO_NULLS;
    }
    return columns;
  }

  TableKeys Keys(const CatalogTable& table) override {
    const bool by_schema = HasSchemas();
    Name catalog(by_schema ? "" : table.schema);
    Name owner(by_schema ? table.schema : "");
    Name table_name(table.name);
    TableKeys keys;
    // All results are in the order of the columns in a key.
    for (const Row& row : CatalogRows([&](SQLHSTMT statement) {
           return SQLPrimaryKeysW(statement, catalog.get(), catalog.size(), owner.get(),
                                  owner.size(), table_name.get(), table_name.size());
         })) {
      keys.primary_key.push_back(row[kKeyColumn]);
    }
    std::map<std::string, Row> indexes;
    for (const Row& row : CatalogRows([&](SQLHSTMT statement) {
           return SQLStatisticsW(statement, catalog.get(), catalog.size(), owner.get(),
                                 owner.size(), table_name.get(), table_name.size(),
                                 SQL_INDEX_UNIQUE, SQL_QUICK);
         })) {
      if (row[kNotUnique] == "0" && row[kIndexFilter].empty()) {
        indexes[row[kIndexName]].push_back(row[kIndexColumn]);
      }
    }
    const std::vector<ResultColumn> columns = Columns(table);
    for (const auto& [index, parts] : indexes) {
      // A part may be an expression.
      if (std::ranges::all_of(parts, [&](const std::string& part) {
            return std::ranges::count(columns, part, &ResultColumn::name) > 0;
          })) {
        keys.unique_keys.push_back(parts);
      }
    }
    TidyUniqueKeys(keys);
    std::map<std::pair<std::string, std::string>, ForeignKeyDescription> by_name;
    for (const Row& row : CatalogRows([&](SQLHSTMT statement) {
           return SQLForeignKeysW(statement, nullptr, 0, nullptr, 0, nullptr, 0, catalog.get(),
                                  catalog.size(), owner.get(), owner.size(), table_name.get(),
                                  table_name.size());
         })) {
      ForeignKeyDescription& key = by_name[{row[kTableName], row[kConstraintName]}];
      key.referenced_schema = row[by_schema ? kSchema : kCatalog];
      key.referenced_table = row[kTableName];
      key.columns.push_back(row[kReferringColumn]);
      key.referenced_columns.push_back(row[kReferencedColumn]);
    }
    for (auto& named : by_name) {
      keys.foreign_keys.push_back(std::move(named.second));
    }
    return keys;
  }

  [[nodiscard]] std::string QuoteName(std::string_view name) const override {
    return quote_ + absl::StrReplaceAll(std::string(name), {{quote_, quote_ + quote_}}) + quote_;
  }

  [[nodiscard]] std::string Literal(const Value& value) const override {
    switch (value.type().id) {
      case TypeId::kDate:
        return "{d '" + ValueText(value) + "'}";
      case TypeId::kTimestamp:
        return "{ts '" + ValueText(value) + "'}";
      case TypeId::kTimestampTz:
        return "'" + ValueText(value) + ":00'";
      default:
        return ValueText(value);
    }
  }

 private:
  /// Some databases have only catalogs.
  [[nodiscard]] bool HasSchemas() const { return connection_->MaskInfo(SQL_SCHEMA_USAGE) != 0; }

  /// Oracle has no REPEATABLE READ, and its SERIALIZABLE is a snapshot.
  [[nodiscard]] SQLUINTEGER SnapshotLevel() const {
    const SQLUINTEGER offered = connection_->MaskInfo(SQL_TXN_ISOLATION_OPTION);
    for (const SQLUINTEGER level : {kSnapshotIsolation, SQLUINTEGER{SQL_TXN_REPEATABLE_READ},
                                    SQLUINTEGER{SQL_TXN_SERIALIZABLE}}) {
      if ((offered & level) != 0) {
        return level;
      }
    }
    Fail(ErrorCode::kUnsupported,
         "{} cannot read several tables from one snapshot. Load each with `orrery load --query`.",
         name());
  }

  template <typename Call>
  [[nodiscard]] std::vector<Row> CatalogRows(Call call) const {
    auto statement = std::make_unique<Handle>(SQL_HANDLE_STMT, connection_->handle());
    statement->Check(call(statement->get()));
    return RowsOf(std::move(statement));
  }

  std::unique_ptr<Connection> connection_;
  std::string quote_;
};

}  // namespace

std::shared_ptr<SourceDatabase> ReadByStandard(std::unique_ptr<Connection> connection) {
  return std::make_shared<StandardDriver>(std::move(connection));
}

}  // namespace orrery::sources::odbc
