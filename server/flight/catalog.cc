#include "server/flight/catalog.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "proto/flight/flight_sql.pb.h"
#include "proto/flight/ipc_schema.h"
#include "proto/types/error.h"
#include "server/flight/catalog_filter.h"

namespace orrery::flight {
namespace {

namespace sql = ::arrow::flight::protocol::sql;

using Tables = std::vector<TableDescription>;
using Cell = std::variant<std::string_view, std::int64_t>;

constexpr std::string_view kTableType = "TABLE";
constexpr std::string_view kViewType = "VIEW";
constexpr std::int64_t kCascade = 0;
constexpr std::int64_t kNoAction = 3;

ArrowField Nullable(const char* name) { return {name, kArrowUtf8}; }
ArrowField Required(const char* name, ArrowType type = kArrowUtf8) { return {name, type, false}; }

CatalogAnswer EmptyAnswer(ArrowSchema schema) {
  CatalogAnswer answer{.schema = std::move(schema)};
  for (const ArrowField& field : answer.schema) {
    answer.rows.columns.emplace_back(field.type.kind == ArrowKind::kInt ? kBigIntType : kTextType);
  }
  return answer;
}

/// Cells past the answer's columns are dropped.
void AddRow(CatalogAnswer& answer, const std::vector<Cell>& cells) {
  for (std::size_t i = 0; i < answer.schema.size(); ++i) {
    std::visit([&](auto value) { answer.rows.columns[i].Append(value); }, cells[i]);
  }
  ++answer.rows.row_count;
}

Tables SortedTables(Engine& engine, Activity& activity) {
  Tables tables = engine.ListTables(activity);
  std::ranges::sort(tables, {}, &TableDescription::qualified_name);
  return tables;
}

template <typename Filter>
bool SelectsSchema(const Filter& filter, const std::string& schema) {
  const std::string& pattern = filter.db_schema_filter_pattern();
  return IsOurCatalog(filter.catalog()) && (pattern.empty() || MatchesPattern(schema, pattern));
}

CatalogAnswer Names(const char* column, const std::vector<std::string_view>& names) {
  CatalogAnswer answer = EmptyAnswer({Required(column)});
  for (const std::string_view name : names) {
    AddRow(answer, {name});
  }
  return answer;
}

CatalogAnswer Schemas(const std::vector<SchemaDescription>& schemas,
                      const sql::CommandGetDbSchemas& filter) {
  CatalogAnswer answer = EmptyAnswer({Nullable("catalog_name"), Required("db_schema_name")});
  for (const SchemaDescription& schema : schemas) {
    if (SelectsSchema(filter, schema.name)) {
      AddRow(answer, {kCatalogName, schema.name});
    }
  }
  return answer;
}

bool SelectsType(const sql::CommandGetTables& filter, std::string_view type) {
  return filter.table_types().empty() ||
         std::ranges::any_of(filter.table_types(), [&](const std::string& wanted) {
           return absl::EqualsIgnoreCase(wanted, std::string(type)) ||
                  (type == kTableType && absl::EqualsIgnoreCase(wanted, "BASE TABLE"));
         });
}

std::string TableSchema(const TableDescription& table, ResultTypes types) {
  ArrowSchema schema;
  for (const ColumnDescription& column : table.columns) {
    schema.emplace_back(ToArrow(Field{column.name, column.type}, types)).nullable = column.nullable;
  }
  return EncodeFramedSchema(schema);
}

CatalogAnswer ListTables(Tables tables, const sql::CommandGetTables& filter, ResultTypes types) {
  ArrowSchema schema{Nullable("catalog_name"), Nullable("db_schema_name"), Required("table_name"),
                     Required("table_type")};
  if (filter.include_schema()) {
    schema.push_back(Required("table_schema", kArrowBinary));
  }
  CatalogAnswer answer = EmptyAnswer(std::move(schema));
  const std::string pattern =
      filter.has_table_name_filter_pattern() ? filter.table_name_filter_pattern() : "%";
  // Some drivers send a name such as `a_b` unescaped, and take the first row.
  std::ranges::sort(tables, {}, [&](const TableDescription& table) {
    const bool is_exact = absl::EqualsIgnoreCase(table.name, pattern);
    return std::tuple(!is_exact, is_exact && !table.is_visible, std::string_view(table.schema),
                      std::string_view(table.name));
  });
  for (const TableDescription& table : tables) {
    const std::string_view type = table.kind == RelationKind::kView ? kViewType : kTableType;
    if (SelectsSchema(filter, table.schema) && SelectsType(filter, type) &&
        MatchesPattern(table.name, pattern)) {
      AddRow(answer, {kCatalogName, table.schema, table.name, type,
                      filter.include_schema() ? TableSchema(table, types) : ""});
    }
  }
  return answer;
}

/// A table as a command names it.
struct TableName {
  std::string catalog;
  std::string schema;
  std::string table;

  template <typename Message>
  static TableName In(const Message& message) {
    return {message.catalog(), message.db_schema(), message.table()};
  }

  /// Without a schema, it means the table that the search path finds.
  [[nodiscard]] bool Is(const TableDescription& other) const {
    return IsOurCatalog(catalog) && absl::EqualsIgnoreCase(table, other.name) &&
           (schema.empty() ? other.is_visible : absl::EqualsIgnoreCase(schema, other.schema));
  }
};

CatalogAnswer PrimaryKey(const Tables& tables, const TableName& wanted) {
  CatalogAnswer answer = EmptyAnswer({Nullable("catalog_name"), Nullable("db_schema_name"),
                                      Required("table_name"), Required("column_name"),
                                      Nullable("key_name"), Required("key_sequence", kArrowInt32)});
  for (const TableDescription& table : tables) {
    for (std::int64_t i = 0; wanted.Is(table) && i < std::ssize(table.primary_key); ++i) {
      AddRow(answer, {kCatalogName, table.schema, table.name, table.primary_key[i],
                      table.primary_key_name, i + 1});
    }
  }
  return answer;
}

void AddForeignKey(const TableDescription& table, const ForeignKeyDescription& key,
                   CatalogAnswer& answer) {
  const std::int64_t on_delete =
      key.target() == QualifiedName{table.parent_schema, table.parent} ? kCascade : kNoAction;
  for (std::int64_t i = 0; i < std::ssize(key.columns); ++i) {
    AddRow(answer,
           {kCatalogName, key.referenced_schema, key.referenced_table, key.referenced_columns[i],
            kCatalogName, table.schema, table.name, key.columns[i], i + 1, key.name,
            key.referenced_key_name, kNoAction, on_delete});
  }
}

/// In the order of the referenced tables, then of the referring ones. A side that is not given
/// matches every table.
CatalogAnswer ForeignKeys(const Tables& tables, const std::optional<TableName>& referring,
                          const std::optional<TableName>& referenced) {
  CatalogAnswer answer = EmptyAnswer(
      {Nullable("pk_catalog_name"), Nullable("pk_db_schema_name"), Required("pk_table_name"),
       Required("pk_column_name"), Nullable("fk_catalog_name"), Nullable("fk_db_schema_name"),
       Required("fk_table_name"), Required("fk_column_name"), Required("key_sequence", kArrowInt32),
       Nullable("fk_key_name"), Nullable("pk_key_name"), Required("update_rule", kArrowUInt8),
       Required("delete_rule", kArrowUInt8)});
  std::set<QualifiedName> targets;
  for (const TableDescription& table : tables) {
    if (!referenced || referenced->Is(table)) {
      targets.insert(table.qualified_name());
    }
  }
  std::multimap<QualifiedName, std::pair<const TableDescription*, const ForeignKeyDescription*>>
      keys;
  for (const TableDescription& table : tables) {
    for (const ForeignKeyDescription& key : table.foreign_keys) {
      if ((!referring || referring->Is(table)) && targets.contains(key.target())) {
        keys.emplace(key.target(), std::pair(&table, &key));
      }
    }
  }
  for (const auto& [referenced_table, key] : keys) {
    AddForeignKey(*key.first, *key.second, answer);
  }
  return answer;
}

}  // namespace

std::optional<CatalogAnswer> AnswerFromCatalog(Engine& engine, Activity& activity,
                                               const Command& command, ResultTypes types) {
  if (command.As<sql::CommandGetCatalogs>()) {
    return Names("catalog_name", {kCatalogName});
  }
  if (command.As<sql::CommandGetTableTypes>()) {
    return Names("table_type", {kTableType, kViewType});
  }
  if (const auto filter = command.As<sql::CommandGetDbSchemas>()) {
    return Schemas(engine.ListSchemas(activity), *filter);
  }
  if (const auto filter = command.As<sql::CommandGetTables>()) {
    return ListTables(engine.ListTables(activity), *filter, types);
  }
  if (const auto table = command.As<sql::CommandGetPrimaryKeys>()) {
    return PrimaryKey(engine.ListTables(activity), TableName::In(*table));
  }
  if (const auto table = command.As<sql::CommandGetImportedKeys>()) {
    return ForeignKeys(SortedTables(engine, activity), TableName::In(*table), std::nullopt);
  }
  if (const auto table = command.As<sql::CommandGetExportedKeys>()) {
    return ForeignKeys(SortedTables(engine, activity), std::nullopt, TableName::In(*table));
  }
  if (const auto pair = command.As<sql::CommandGetCrossReference>()) {
    return ForeignKeys(SortedTables(engine, activity),
                       TableName{pair->fk_catalog(), pair->fk_db_schema(), pair->fk_table()},
                       TableName{pair->pk_catalog(), pair->pk_db_schema(), pair->pk_table()});
  }
  return std::nullopt;
}

}  // namespace orrery::flight
