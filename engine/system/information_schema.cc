#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/system/descriptions.h"
#include "engine/system/virtual_table_definition.h"
#include "proto/types/value_text.h"

// Columns are named, and values spelled, as in PostgreSQL.

namespace orrery {
namespace {

constexpr const char* kCatalog = "orrery";
constexpr const char* kUserSchema = "public";

struct TypeFacts {
  const char* name;
  const char* short_name;
  int precision_bits = 0;
};

TypeFacts FactsOf(Type type) {
  constexpr auto kFacts = std::to_array<TypeFacts>({
      {"boolean", "bool"},
      {"smallint", "int2", 16},
      {"integer", "int4", 32},
      {"bigint", "int8", 64},
      {"real", "float4", 24},
      {"double precision", "float8", 53},
      {"numeric", "numeric"},
      {"text", "text"},
      {"date", "date"},
      {"timestamp without time zone", "timestamp"},
      {"timestamp with time zone", "timestamptz"},
      {"interval", "interval"},
  });
  return type.max_length != 0
             ? TypeFacts{"character varying", "varchar"}
             : kFacts.at(static_cast<int>(type.id) - static_cast<int>(TypeId::kBoolean));
}

struct ListedTable {
  std::string_view schema;
  TableDescription description;
};

std::vector<ListedTable> AllRelations(const Snapshot& snapshot) {
  std::vector<ListedTable> relations;
  for (TableDescription& table : DescribeAll(snapshot)) {
    relations.push_back({kUserSchema, std::move(table)});
  }
  for (const auto& [schema, definitions] : {std::pair("information_schema", &InformationSchema()),
                                            std::pair("system", &SystemSchema())}) {
    for (const VirtualTableDefinition& definition : *definitions) {
      relations.push_back(
          {schema, {.name = std::string(definition.name), .kind = RelationKind::kView}});
      for (const Field& field : definition.schema) {
        relations.back().description.columns.push_back({field.name, field.type});
      }
    }
  }
  return relations;
}

Cell DefaultOf(const Table* table, std::size_t column) {
  if (table == nullptr || !table->definition().columns[column].default_value) {
    return std::nullopt;
  }
  const Value& value = *table->definition().columns[column].default_value;
  if (value.is_null() || value.type().is_exact_number() || value.type() == kBooleanType) {
    return Cell::NullUnless(!value.is_null(), ValueText(value));
  }
  return fmt::format("'{}'", absl::StrReplaceAll(ValueText(value), {{"'", "''"}}));
}

struct Constraint {
  std::string name;
  std::string table;
  std::vector<std::string> columns;
  /// Empty for a primary key.
  std::string referenced_table;
  bool cascades = false;
};

std::string PrimaryKeyName(const std::string& table) { return table + "_pkey"; }

std::vector<Constraint> AllConstraints(const Snapshot& snapshot) {
  std::vector<Constraint> constraints;
  for (const Table* stored : snapshot.tables()) {
    const TableDescription table = DescribeDefinition(stored->definition(), snapshot);
    if (!table.primary_key.empty()) {
      constraints.push_back({PrimaryKeyName(table.name), table.name, table.primary_key});
    }
    for (std::size_t i = 0; i < table.foreign_keys.size(); ++i) {
      const ForeignKeyDescription& key = table.foreign_keys[i];
      constraints.push_back({fmt::format("{}_{}_fkey", table.name, absl::StrJoin(key.columns, "_")),
                             table.name, key.columns, key.referenced_table,
                             stored->definition().parent_key == i});
    }
  }
  return constraints;
}

void FillSchemata(const SystemState& /*state*/, Batch& rows) {
  for (const char* schema : {"information_schema", kUserSchema, "system"}) {
    AddRow(rows, {kCatalog, schema});
  }
}

void FillStandardTables(const SystemState& state, Batch& rows) {
  for (const auto& [schema, table] : AllRelations(state.snapshot)) {
    const bool is_view = table.kind == RelationKind::kView;
    AddRow(rows,
           {kCatalog, schema, table.name, is_view ? "VIEW" : "BASE TABLE", is_view ? "NO" : "YES"});
  }
}

void FillStandardColumns(const SystemState& state, Batch& rows) {
  for (const auto& [schema, table] : AllRelations(state.snapshot)) {
    const Table* stored =
        table.kind == RelationKind::kView ? nullptr : state.snapshot.FindTable(table.name);
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      const auto& [name, type, nullable] = table.columns[i];
      const TypeFacts facts = FactsOf(type);
      const bool is_numeric = type.id == TypeId::kNumeric;
      AddRow(
          rows,
          {kCatalog, schema, table.name, name, i + 1, DefaultOf(stored, i), nullable ? "YES" : "NO",
           facts.name, Cell::NullUnless(type.max_length != 0, type.max_length),
           Cell::NullUnless(type.is_number(), is_numeric ? type.precision : facts.precision_bits),
           Cell::NullUnless(type.is_number(), is_numeric ? 10 : 2),
           Cell::NullUnless(type.is_exact_number(), type.scale),
           Cell::NullUnless(type.is_time(), type.is_timestamp() ? 6 : 0), facts.short_name});
    }
  }
}

void FillViews(const SystemState& state, Batch& rows) {
  for (const ViewDefinition* view : state.snapshot.views()) {
    AddRow(rows,
           {kCatalog, kUserSchema, view->name, DescribeNamed(state.snapshot, view->name).view_sql});
  }
}

void FillTableConstraints(const SystemState& state, Batch& rows) {
  for (const Constraint& key : AllConstraints(state.snapshot)) {
    AddRow(rows, {kCatalog, kUserSchema, key.name, kCatalog, kUserSchema, key.table,
                  key.referenced_table.empty() ? "PRIMARY KEY" : "FOREIGN KEY"});
  }
}

void FillKeyColumnUsage(const SystemState& state, Batch& rows) {
  for (const Constraint& key : AllConstraints(state.snapshot)) {
    for (std::size_t i = 0; i < key.columns.size(); ++i) {
      AddRow(rows, {kCatalog, kUserSchema, key.name, kCatalog, kUserSchema, key.table,
                    key.columns[i], i + 1, Cell::NullUnless(!key.referenced_table.empty(), i + 1)});
    }
  }
}

void FillReferentialConstraints(const SystemState& state, Batch& rows) {
  for (const Constraint& key : AllConstraints(state.snapshot)) {
    if (!key.referenced_table.empty()) {
      AddRow(rows, {kCatalog, kUserSchema, key.name, kCatalog, kUserSchema,
                    PrimaryKeyName(key.referenced_table), "NO ACTION",
                    key.cascades ? "CASCADE" : "NO ACTION"});
    }
  }
}

/// The three columns that name an object of each kind in `kinds`, and then `rest`.
Schema NamingColumns(std::initializer_list<std::string> kinds, const Schema& rest) {
  Schema schema;
  for (const std::string& kind : kinds) {
    for (const char* part : {"_catalog", "_schema", "_name"}) {
      schema.push_back({kind + part, kTextType});
    }
  }
  schema.insert(schema.end(), rest.begin(), rest.end());
  return schema;
}

}  // namespace

const std::vector<VirtualTableDefinition>& InformationSchema() {
  static const std::vector<VirtualTableDefinition> tables = {
      {"schemata", {{"catalog_name", kTextType}, {"schema_name", kTextType}}, FillSchemata},
      {"tables",
       NamingColumns({"table"}, {{"table_type", kTextType}, {"is_insertable_into", kTextType}}),
       FillStandardTables},
      {"columns",
       NamingColumns({"table"}, {{"column_name", kTextType},
                                 {"ordinal_position", kIntegerType},
                                 {"column_default", kTextType},
                                 {"is_nullable", kTextType},
                                 {"data_type", kTextType},
                                 {"character_maximum_length", kIntegerType},
                                 {"numeric_precision", kIntegerType},
                                 {"numeric_precision_radix", kIntegerType},
                                 {"numeric_scale", kIntegerType},
                                 {"datetime_precision", kIntegerType},
                                 {"udt_name", kTextType}}),
       FillStandardColumns},
      {"views", NamingColumns({"table"}, {{"view_definition", kTextType}}), FillViews},
      {"table_constraints",
       NamingColumns({"constraint", "table"}, {{"constraint_type", kTextType}}),
       FillTableConstraints},
      {"key_column_usage",
       NamingColumns({"constraint", "table"}, {{"column_name", kTextType},
                                               {"ordinal_position", kIntegerType},
                                               {"position_in_unique_constraint", kIntegerType}}),
       FillKeyColumnUsage},
      {"referential_constraints",
       NamingColumns({"constraint", "unique_constraint"},
                     {{"update_rule", kTextType}, {"delete_rule", kTextType}}),
       FillReferentialConstraints},
  };
  return tables;
}

}  // namespace orrery
