#include <algorithm>

#include "engine/bind/constraint_formulas.h"
#include "engine/system/pg_catalog/tables.h"

// The views of information_schema on constraints.

namespace orrery::pg_catalog {
namespace {

const char* ConstraintTypeOf(const Constraint& constraint) {
  switch (constraint.kind) {
    case 'p':
      return "PRIMARY KEY";
    case 'f':
      return "FOREIGN KEY";
    case 'u':
      return "UNIQUE";
    default:
      return "CHECK";
  }
}

const std::string& NameOfColumn(const Relation& table, std::int64_t number) {
  return table.table->definition().columns[number - 1].name;
}

void FillTableConstraints(const SystemState& state, Batch& rows) {
  for (const Constraint& key : state.picture().constraints()) {
    const std::string_view schema = key.table->schema->name;
    const bool is_unique = key.kind == 'u';
    AddRow(rows, {kCatalogName, schema, key.name, kCatalogName, schema, key.table->name,
                  ConstraintTypeOf(key), "NO", "NO", "YES",
                  Cell::NullUnless(is_unique, YesOrNo(is_unique && !key.stored->nulls_are_equal))});
  }
}

void FillKeyColumnUsage(const SystemState& state, Batch& rows) {
  for (const Constraint& key : state.picture().constraints()) {
    const std::string_view schema = key.table->schema->name;
    for (std::size_t part = 0; key.kind != 'c' && part < key.columns.size(); ++part) {
      AddRow(rows, {kCatalogName, schema, key.name, kCatalogName, schema, key.table->name,
                    NameOfColumn(*key.table, key.columns[part]), part + 1,
                    Cell::NullUnless(key.kind == 'f', part + 1)});
    }
  }
}

void FillCheckConstraints(const SystemState& state, Batch& rows) {
  for (const Constraint& check : state.picture().constraints()) {
    if (check.kind == 'c') {
      const std::string_view schema = check.table->schema->name;
      AddRow(rows, {kCatalogName, schema, check.name, binder::FormulaText(*check.stored->condition),
                    schema, check.table->name});
    }
  }
}

void FillReferentialConstraints(const SystemState& state, Batch& rows) {
  for (const Constraint& key : state.picture().constraints()) {
    if (key.kind == 'f') {
      AddRow(rows, {kCatalogName, key.table->schema->name, key.name, kCatalogName,
                    key.target()->schema->name, key.index->relation->name, "NONE", "NO ACTION",
                    key.cascades ? "CASCADE" : "NO ACTION"});
    }
  }
}

/// For a foreign key, these two give what it references.
void FillConstraintColumnUsage(const SystemState& state, Batch& rows) {
  for (const Constraint& key : state.picture().constraints()) {
    const Relation& table = key.kind == 'f' ? *key.target() : *key.table;
    for (const std::int64_t number : key.kind == 'f' ? key.index->columns : key.columns) {
      AddRow(rows, {kCatalogName, table.schema->name, table.name, NameOfColumn(table, number),
                    kCatalogName, key.table->schema->name, key.name});
    }
  }
}

void FillConstraintTableUsage(const SystemState& state, Batch& rows) {
  for (const Constraint& key : state.picture().constraints()) {
    if (key.index != nullptr) {
      const Relation& table = *key.index->table;
      AddRow(rows, {kCatalogName, table.schema->name, table.name, kCatalogName,
                    key.table->schema->name, key.name});
    }
  }
}

}  // namespace

void AddStandardKeyViews(VirtualTableDefinitions& tables) {
  tables.insert(
      tables.end(),
      {FilledTable("table_constraints",
                   NamingColumns({"constraint", "table"},
                                 "constraint_type varchar, is_deferrable varchar, "
                                 "initially_deferred varchar, enforced varchar, "
                                 "nulls_distinct varchar"),
                   FillTableConstraints),
       FilledTable("key_column_usage",
                   NamingColumns({"constraint", "table"},
                                 "column_name name, ordinal_position int4, "
                                 "position_in_unique_constraint int4"),
                   FillKeyColumnUsage),
       // PostgreSQL's lacks the table, without which a constraint's name may be ambiguous.
       FilledTable("check_constraints",
                   NamingColumns({"constraint"},
                                 "check_clause varchar, table_schema name, table_name name"),
                   FillCheckConstraints),
       FilledTable("referential_constraints",
                   NamingColumns({"constraint", "unique_constraint"},
                                 "match_option varchar, update_rule varchar, delete_rule varchar"),
                   FillReferentialConstraints),
       FilledTable("constraint_column_usage",
                   NamingColumns({"table"},
                                 "column_name name, constraint_catalog name, "
                                 "constraint_schema name, constraint_name name"),
                   FillConstraintColumnUsage),
       FilledTable("constraint_table_usage", NamingColumns({"table", "constraint"}),
                   FillConstraintTableUsage)});
}

}  // namespace orrery::pg_catalog
