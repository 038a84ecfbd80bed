#include "engine/bind/bind_create_table.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/bind_constraint.h"
#include "engine/bind/bind_enum.h"
#include "engine/bind/bind_foreign_key.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/column_defaults.h"
#include "engine/bind/inherited_keys.h"
#include "engine/bind/search_path.h"
#include "engine/bind/table_likeness.h"
#include "engine/bind/table_options.h"
#include "engine/expression/number_types.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/sql_limits.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

OnCommit BindOnCommit(const ast::CreateTable& syntax, const TableDefinition& table) {
  using Written = ast::CreateTable::OnCommit;
  if (syntax.on_commit && !table.is_temporary()) {
    Reject(syntax.table.name.position, "ON COMMIT is for temporary tables.");
  }
  if (syntax.on_commit == Written::kDeleteRows) {
    return OnCommit::kDeleteRows;
  }
  return syntax.on_commit == Written::kDrop ? OnCommit::kDrop : OnCommit::kPreserveRows;
}

void BindKeys(const BindContext& context, const ast::CreateTable& syntax, TableDefinition& table) {
  const TableOptions options = SortOptions(syntax.options);
  SetPrimaryKey(syntax.elements, table);
  if (options.sort_key != nullptr || options.time_key != nullptr || options.parent != nullptr) {
    // These take the place of what LIKE has brought.
    table.sort_key.clear();
    table.time_key.reset();
  }
  const bool is_resident = !table.primary_key.empty() && table.sort_key.empty();
  table.kind = table.time_key ? TableKind::kVersioned
                              : (is_resident ? TableKind::kDimension : TableKind::kComposite);
  if (options.sort_key != nullptr) {
    table.sort_key = ColumnNumbers(table, ListedNames(*options.sort_key));
    table.kind = TableKind::kComposite;
  } else if (options.time_key != nullptr) {
    SetTimeKey(table, *options.time_key);
  } else if (options.parent != nullptr) {
    table.kind = TableKind::kAttached;
  }
  if (options.retention != nullptr) {
    table.retention = BindRetention(options.retention->value, options.retention->name.position);
  }
  const TableDefinition* parent =
      options.parent != nullptr
          ? &FindParent(context, syntax.elements.foreign_keys, *options.parent)
          : nullptr;
  BindForeignKeys(context, syntax.elements.foreign_keys, parent != nullptr ? parent->id : kNoTable,
                  table);
  if (parent != nullptr) {
    SetParent(table, *parent, options.parent->name);
  }
  CheckCascades(syntax.elements.foreign_keys, table);
}

void MakeTypesOrdinary(Binding& binding, BoundQuery& rows) {
  std::vector<Type> types;
  bool changes = false;
  for (const OutputColumn& column : rows.columns) {
    const Type type = binding.columns[column.id].type;
    changes |= types.emplace_back(type.ordinary()) != type;
  }
  if (changes) {
    ConvertColumns(binding, rows, types, MakeCast);
  }
}

Query BindTableRows(Binding& binding, const ast::CreateTable& syntax, TableDefinition& table) {
  BoundQuery rows = BindQuery(binding, {}, *syntax.query);
  if (syntax.column_names.size() > rows.columns.size()) {
    Reject(syntax.column_names[0].position, "The query has {} columns, but {} names are given.",
           rows.columns.size(), syntax.column_names.size());
  }
  MakeTypesOrdinary(binding, rows);
  for (const OutputColumn& column : rows.columns) {
    const std::size_t index = table.columns.size();
    const ast::Name name = index < syntax.column_names.size()
                               ? syntax.column_names[index]
                               : ast::Name{column.name, syntax.query->position};
    table.columns.push_back(
        BindNewColumn(binding, table, {name, DeliveredType(binding.columns[column.id].type)}));
  }
  table.foreign_keys = InheritedKeys(binding, rows, table.is_temporary());
  return Finish(binding, std::move(rows));
}

}  // namespace

Statement BindCreateTable(Binding& binding, const ast::CreateTable& syntax) {
  const Snapshot& snapshot = binding.snapshot();
  const QualifiedName name = PlaceNew(binding.context, syntax.table);
  if (syntax.if_not_exists) {
    if (std::optional<std::string> conflict = NameConflict(snapshot, name)) {
      return SkippedStatement{"CREATE TABLE", std::move(*conflict)};
    }
  }
  CreateTableStatement create;
  TableDefinition& table = create.definition;
  table.name = name.name;
  table.schema = name.schema;
  table.on_commit = BindOnCommit(syntax, table);
  const ast::TableElements& elements = syntax.elements;
  auto like = elements.likes.begin();
  for (std::size_t place = 0; place <= elements.columns.size(); ++place) {
    for (; like != elements.likes.end() && like->place == place; ++like) {
      AddLikeness(binding, *like, table);
    }
    if (place < elements.columns.size()) {
      table.columns.push_back(BindNewColumn(binding, table, elements.columns[place]));
    }
  }
  if (syntax.query) {
    create.rows = BindTableRows(binding, syntax, table);
  }
  if (syntax.with_no_data) {
    create.rows.reset();
  }
  if (table.columns.empty()) {
    Reject(syntax.table.name.position, "A table needs at least one column.");
  }
  BindKeys(binding.context, syntax, table);
  CheckNewName(snapshot, name, syntax.table.name.position, table.kind == TableKind::kVersioned);
  AddConstraints(binding, syntax.elements.constraints, table);
  return create;
}

Type StoredType(Type type, std::size_t position) {
  if (type.element().is_object_name() || type.first_subscript() == 0) {
    Refuse(position, fmt::format("A column of type {}", type.ToString()),
           fmt::format("Use {}.", type.ordinary().ToString()));
  }
  return type.ordinary();
}

ColumnDefinition BindNewColumn(Binding& binding, const TableDefinition& table,
                               const ast::ColumnDeclaration& syntax) {
  const ast::Name& name = syntax.name;
  if (table.FindColumn(name.text)) {
    FailAt(name.position, sqlstate::kDuplicateColumn, "Table \"{}\" already has a column \"{}\".",
           table.name, name.text);
  }
  if (table.visible_column_count() >= kMaxColumns) {
    Reject(name.position, "A table has at most {} columns.", kMaxColumns);
  }
  ColumnDefinition column{
      name.text, StoredType(BindType(binding, syntax.type, syntax.enum_name), name.position),
      syntax.not_null};
  if (syntax.default_value) {
    SetDefault(binding, *syntax.default_value, column);
  }
  return column;
}

}  // namespace orrery::binder
