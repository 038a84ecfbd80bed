#include "client/sources/database/odbc/odbc_database.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "client/sources/database/copy_text.h"
#include "client/sources/database/odbc/cursor.h"
#include "client/sources/database/odbc/postgres_driver.h"
#include "client/sources/database/postgres/postgres_types.h"
#include "proto/types/error.h"
#include "proto/types/value_text.h"

namespace orrery::sources {
namespace odbc {
namespace {

/// SQL Server's SNAPSHOT. Its REPEATABLE READ is not one: it sees rows that are inserted later.
constexpr SQLUINTEGER kSnapshotIsolation = 0x20;

// Positions in the results of the catalog functions, which ODBC fixes.
enum TableField { kCatalog, kSchema, kTableName, kTableType };
enum PrimaryKeyField { kKeyColumn = 3 };
enum ForeignKeyField { kReferencedColumn = 3, kReferringColumn = 7, kConstraintName = 11 };

using Row = std::vector<std::string>;

/// An argument of a catalog function, which is left out if it is empty.
class Name {
 public:
  explicit Name(const std::string& text) : text_(ToUtf16(text)) {}
  [[nodiscard]] SQLWCHAR* get() { return text_.empty() ? nullptr : AsWide(text_); }
  [[nodiscard]] SQLSMALLINT size() const { return static_cast<SQLSMALLINT>(text_.size()); }

 private:
  std::u16string text_;
};

/// NULL is read as empty text.
std::vector<Row> RowsOf(std::unique_ptr<Handle> statement) {
  Cursor cursor(std::move(statement), Fetching::kByRow);
  std::vector<Row> rows;
  std::string scratch;
  for (std::string line; cursor.AppendRows(line); line.clear()) {
    line.pop_back();
    for (std::string& field : rows.emplace_back(Row(absl::StrSplit(line, '\t')))) {
      field = field == kNullField ? "" : std::string(Unescaped(field, scratch));
    }
  }
  return rows;
}

/// MySQL's time runs from -838 hours to 838. Its char, which enums pass for, is shown unpadded.
Type MySqlType(Type declared) {
  if (declared.id == TypeId::kTime) {
    return kIntervalType;
  }
  return declared.id == TypeId::kChar ? kTextType : declared;
}

class OdbcDatabase final : public SourceDatabase {
 public:
  OdbcDatabase(const std::string& connection_string, Consistency consistency)
      : target_(connection_string),
        environment_(target_),
        connection_(SQL_HANDLE_DBC, environment_) {
    std::u16string text = ToUtf16(target_.text());
    connection_.Check(SQLDriverConnectW(connection_.get(), nullptr, AsWide(text), SQL_NTS, nullptr,
                                        0, nullptr, SQL_DRIVER_NOPROMPT));
    quote_ = TextInfo(SQL_IDENTIFIER_QUOTE_CHAR);
    if (consistency == Consistency::kOneSnapshot) {
      Set(SQL_ATTR_TXN_ISOLATION, SnapshotLevel());
    }
    Set(SQL_ATTR_ACCESS_MODE, SQL_MODE_READ_ONLY);
    Set(SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF);
    const std::string product = TextInfo(SQL_DBMS_NAME);
    is_postgres_ = product == "PostgreSQL";
    is_mysql_ = product == "MySQL" || product == "MariaDB";
    if (is_postgres_) {
      BeginPostgresTransaction(connection_);
      partitions_ = RowsOf(Execute(connection_, kPostgresPartitions));
    }
  }

  [[nodiscard]] const std::string& name() const override { return target_.name(); }

  std::vector<ResultColumn> Describe(const std::string& query) override {
    std::vector<ResultColumn> columns;
    for (FetchedColumn& column : ResultColumns(*Prepare(connection_, query))) {
      std::optional<Type>& type = column.description.type;
      if (is_mysql_ && type) {
        type = MySqlType(*type);
      }
      columns.push_back(std::move(column.description));
    }
    if (is_postgres_ && !columns.empty()) {
      TakePostgresTypes(query, columns);
    }
    return columns;
  }

  RowStream Run(const std::string& query, std::optional<std::size_t> row_limit) override {
    if (is_postgres_) {
      return RunOnPostgres(connection_, query, row_limit);
    }
    const auto cursor =
        std::make_shared<Cursor>(Execute(connection_, query, row_limit), Fetching::kByBlock);
    return [cursor](std::string& rows) { return cursor->AppendRows(rows); };
  }

  std::vector<CatalogTable> Tables(const std::string& schema) override {
    const bool by_schema = HasSchemas();
    Name catalog(by_schema || schema.empty() ? TextInfo(SQL_DATABASE_NAME) : schema);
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
             row[kTableType] == "VIEW" || IsPartition(row)});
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

  TableKeys Keys(const CatalogTable& table) override {
    const bool by_schema = HasSchemas();
    Name catalog(by_schema ? "" : table.schema);
    Name owner(by_schema ? table.schema : "");
    Name table_name(table.name);
    TableKeys keys;
    // Both results are in the order of the columns in a key.
    for (const Row& row : CatalogRows([&](SQLHSTMT statement) {
           return SQLPrimaryKeysW(statement, catalog.get(), catalog.size(), owner.get(),
                                  owner.size(), table_name.get(), table_name.size());
         })) {
      keys.primary_key.push_back(row[kKeyColumn]);
    }
    std::map<std::pair<std::string, std::string>, ForeignKeyDescription> by_name;
    for (const Row& row : CatalogRows([&](SQLHSTMT statement) {
           return SQLForeignKeysW(statement, nullptr, 0, nullptr, 0, nullptr, 0, catalog.get(),
                                  catalog.size(), owner.get(), owner.size(), table_name.get(),
                                  table_name.size());
         })) {
      // A foreign key to a partitioned table has a hidden copy for each partition.
      if (IsPartition(row)) {
        continue;
      }
      const std::string& place = row[by_schema ? kSchema : kCatalog];
      ForeignKeyDescription& key = by_name[{row[kTableName], row[kConstraintName]}];
      key.referenced_table = (place == table.schema ? "" : place + ".") + row[kTableName];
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
  /// Only the driver knows precisions and lengths, so its types stay where they are of one kind.
  void TakePostgresTypes(const std::string& query, std::vector<ResultColumn>& columns) {
    // What the driver says of a char that has no length.
    constexpr std::uint32_t kGuessedLength = 255;
    const Row oids =
        RowsOf(Execute(connection_, PostgresTypesQuery(query, columns.size()))).front();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      ResultColumn own = postgres_types_.Describe(std::stoul(oids[i]), -1);
      columns[i].enum_type = own.enum_type;
      const std::optional<Type> given = columns[i].type;
      if (own.type && given &&
          (own.padded ? given->max_length == kGuessedLength : own.type->id != given->id)) {
        own.name = columns[i].name;
        columns[i] = std::move(own);
      }
    }
  }

  [[nodiscard]] bool IsPartition(const Row& table) const {
    return std::ranges::count(partitions_, Row{table[kSchema], table[kTableName]}) > 0;
  }

  void Set(SQLINTEGER attribute, SQLUINTEGER value) const {
    connection_.Check(SQLSetConnectAttrW(connection_.get(), attribute, AsPointer(value), 0));
  }

  [[nodiscard]] std::string TextInfo(SQLUSMALLINT item) const {
    return ReadWideText([&](SQLWCHAR* text, SQLSMALLINT size) {
      connection_.Check(SQLGetInfoW(connection_.get(), item, text, size, nullptr));
    });
  }

  [[nodiscard]] SQLUINTEGER MaskInfo(SQLUSMALLINT item) const {
    SQLUINTEGER mask = 0;
    connection_.Check(SQLGetInfoW(connection_.get(), item, &mask, sizeof mask, nullptr));
    return mask;
  }

  /// MySQL has only catalogs, which it also calls schemas.
  [[nodiscard]] bool HasSchemas() const { return MaskInfo(SQL_SCHEMA_USAGE) != 0; }

  /// Oracle has no REPEATABLE READ, and its SERIALIZABLE is a snapshot.
  [[nodiscard]] SQLUINTEGER SnapshotLevel() const {
    const SQLUINTEGER offered = MaskInfo(SQL_TXN_ISOLATION_OPTION);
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
    auto statement = std::make_unique<Handle>(SQL_HANDLE_STMT, connection_);
    statement->Check(call(statement->get()));
    return RowsOf(std::move(statement));
  }

  ConnectionString target_;
  Handle environment_;
  Handle connection_;
  std::string quote_;
  bool is_postgres_ = false;
  bool is_mysql_ = false;
  std::vector<Row> partitions_;
  PostgresTypes postgres_types_{
      [this](const std::string& sql) { return RowsOf(Execute(connection_, sql)); }};
};

}  // namespace
}  // namespace odbc

std::shared_ptr<SourceDatabase> ConnectThroughOdbc(const std::string& connection_string,
                                                   Consistency consistency) {
  return std::make_shared<odbc::OdbcDatabase>(connection_string, consistency);
}

}  // namespace orrery::sources
