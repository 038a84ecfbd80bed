#include <fmt/core.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/bind/constraint_formulas.h"
#include "engine/system/descriptions.h"
#include "engine/system/virtual_table_definition.h"

// Columns are named, and values spelled, as in PostgreSQL.

namespace orrery {
namespace {

constexpr const char* kCatalog = "orrery";

struct TypeFacts {
  const char* name;
  std::string short_name;
  int precision_bits = 0;
};

TypeFacts FactsOf(Type type) {
  static const auto kFacts = std::to_array<TypeFacts>({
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
      {"time without time zone", "time"},
      {"uuid", "uuid"},
      {"bytea", "bytea"},
      {"character", "bpchar"},
      {"json", "json"},
      {"jsonb", "jsonb"},
  });
  if (type.is_array()) {
    return {"ARRAY", "_" + FactsOf(type.element()).short_name};
  }
  if (type.id == TypeId::kEnum) {
    return {"USER-DEFINED", type.ToString()};
  }
  return type.id == TypeId::kText && type.max_length != 0
             ? TypeFacts{"character varying", "varchar"}
             : kFacts.at(static_cast<int>(type.id) - static_cast<int>(TypeId::kBoolean));
}

std::vector<TableDescription> AllRelations(const BindContext& context) {
  std::vector<TableDescription> relations = DescribeAll(context);
  for (const auto& [schema, definitions] : {std::pair("information_schema", &InformationSchema()),
                                            std::pair("system", &SystemSchema())}) {
    for (const VirtualTableDefinition& definition : *definitions) {
      relations.push_back(
          {.name = std::string(definition.name), .kind = RelationKind::kView, .schema = schema});
      for (const Field& field : definition.schema) {
        relations.back().columns.push_back({field.name, field.type});
      }
    }
  }
  return relations;
}

struct Constraint {
  std::string name;
  QualifiedName table;
  std::vector<std::string> columns;
  /// Only for a foreign key.
  QualifiedName target;
  bool cascades = false;
  /// None for a primary or foreign key.
  std::optional<ConstraintKind> kind;

  [[nodiscard]] const char* type() const {
    if (kind) {
      return kind == ConstraintKind::kUnique ? "UNIQUE" : "CHECK";
    }
    return target.name.empty() ? "PRIMARY KEY" : "FOREIGN KEY";
  }
};

std::vector<Constraint> AllConstraints(const BindContext& context) {
  std::vector<Constraint> constraints;
  for (const Table* stored : TablesInSight(context)) {
    const TableDescription table = DescribeDefinition(stored->definition(), *context.snapshot);
    if (!table.primary_key.empty()) {
      constraints.push_back(
          {stored->definition().primary_key_name, table.qualified_name(), table.primary_key});
    }
    for (std::size_t i = 0; i < table.foreign_keys.size(); ++i) {
      const ForeignKeyDescription& key = table.foreign_keys[i];
      constraints.push_back({stored->definition().foreign_keys[i].name, table.qualified_name(),
                             key.columns, key.target(), stored->definition().parent_key == i});
    }
    for (const TableConstraint& other : stored->definition().constraints) {
      if (!other.is_index()) {
        constraints.push_back(
            {.name = other.name,
             .table = table.qualified_name(),
             .columns = other.is_unique() ? other.Columns() : std::vector<std::string>(),
             .kind = other.kind});
      }
    }
  }
  return constraints;
}

void FillSchemata(const SystemState& state, Batch& rows) {
  AddRow(rows, {kCatalog, "information_schema"});
  for (const SchemaDescription& schema : DescribeSchemas(state.context)) {
    AddRow(rows, {kCatalog, schema.name});
  }
  AddRow(rows, {kCatalog, "system"});
}

void FillStandardTables(const SystemState& state, Batch& rows) {
  for (const TableDescription& table : AllRelations(state.context)) {
    const bool is_view = table.kind == RelationKind::kView;
    const char* lasting_type = is_view ? "VIEW" : "BASE TABLE";
    AddRow(rows, {kCatalog, table.schema, table.name,
                  IsTemporarySchema(table.schema) ? "LOCAL TEMPORARY" : lasting_type,
                  is_view ? "NO" : "YES"});
  }
}

void FillStandardColumns(const SystemState& state, Batch& rows) {
  for (const TableDescription& table : AllRelations(state.context)) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      const auto& [name, type, nullable, comment, enum_sql, default_sql] = table.columns[i];
      const TypeFacts facts = FactsOf(type);
      const bool is_numeric = type.id == TypeId::kNumeric;
      AddRow(
          rows,
          {kCatalog, table.schema, table.name, name, i + 1,
           Cell::NullUnless(!default_sql.empty(), default_sql), nullable ? "YES" : "NO", facts.name,
           Cell::NullUnless(type.is_string() && type.max_length != 0, type.max_length),
           Cell::NullUnless(type.is_number(), is_numeric ? type.precision : facts.precision_bits),
           Cell::NullUnless(type.is_number(), is_numeric ? 10 : 2),
           Cell::NullUnless(type.is_exact_number(), type.scale),
           Cell::NullUnless(type.is_time() || type.id == TypeId::kTime || type == kIntervalType,
                            type == kDateType ? 0 : kMicrosecondDigits - type.dropped_digits),
           facts.short_name});
    }
  }
}

void FillViews(const SystemState& state, Batch& rows) {
  for (const ViewDefinition* view : state.context.snapshot->views()) {
    if (state.context.search_path.MaySee(view->schema)) {
      AddRow(rows, {kCatalog, view->schema, view->name, ViewText(*view, state.context)});
    }
  }
}

void FillTableConstraints(const SystemState& state, Batch& rows) {
  for (const Constraint& key : AllConstraints(state.context)) {
    AddRow(rows, {kCatalog, key.table.schema, key.name, kCatalog, key.table.schema, key.table.name,
                  key.type()});
  }
}

void FillKeyColumnUsage(const SystemState& state, Batch& rows) {
  for (const Constraint& key : AllConstraints(state.context)) {
    for (std::size_t i = 0; i < key.columns.size(); ++i) {
      AddRow(rows,
             {kCatalog, key.table.schema, key.name, kCatalog, key.table.schema, key.table.name,
              key.columns[i], i + 1, Cell::NullUnless(!key.target.name.empty(), i + 1)});
    }
  }
}

void FillCheckConstraints(const SystemState& state, Batch& rows) {
  for (const Table* stored : TablesInSight(state.context)) {
    const TableDefinition& table = stored->definition();
    for (const TableConstraint& check : table.constraints) {
      if (check.kind == ConstraintKind::kCheck) {
        AddRow(rows, {kCatalog, table.schema, check.name, binder::FormulaText(*check.condition),
                      table.schema, table.name});
      }
    }
  }
}

void FillReferentialConstraints(const SystemState& state, Batch& rows) {
  for (const Constraint& key : AllConstraints(state.context)) {
    if (!key.target.name.empty()) {
      AddRow(rows, {kCatalog, key.table.schema, key.name, kCatalog, key.target.schema,
                    state.context.snapshot->FindTable(key.target)->definition().primary_key_name,
                    "NO ACTION", key.cascades ? "CASCADE" : "NO ACTION"});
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
      // PostgreSQL's lacks the table, without which a constraint's name may be ambiguous.
      {"check_constraints",
       NamingColumns(
           {"constraint"},
           {{"check_clause", kTextType}, {"table_schema", kTextType}, {"table_name", kTextType}}),
       FillCheckConstraints},
      {"referential_constraints",
       NamingColumns({"constraint", "unique_constraint"},
                     {{"update_rule", kTextType}, {"delete_rule", kTextType}}),
       FillReferentialConstraints},
  };
  return tables;
}

}  // namespace orrery
