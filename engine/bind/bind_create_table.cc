#include "engine/bind/bind_create_table.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "engine/bind/bind_constraint.h"
#include "engine/bind/bind_foreign_key.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/bind_values.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/inherited_keys.h"
#include "engine/bind/search_path.h"
#include "engine/expression/number_types.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/sql_limits.h"

namespace orrery::binder {
namespace {

/// A function would be called once, now, where PostgreSQL calls it for each row.
void CheckPlainConstant(const ast::Expr& value) {
  if (value.kind == ast::ExprKind::kCall || value.kind == ast::ExprKind::kColumn || value.query) {
    Refuse(value.position, "A DEFAULT that calls a function or reads a column", "Give a constant.");
  }
  std::ranges::for_each(value.arguments, CheckPlainConstant);
}

/// The names in an option's value: separated by commas, and perhaps in double quotes.
ast::Names ListedNames(const ast::TableOption& option) {
  ast::Names names(1, {"", option.name.position});
  bool quoted = false;
  for (std::size_t index = 0; index < option.value.size(); ++index) {
    const char character = option.value[index];
    if (character == ',' && !quoted) {
      names.push_back({"", option.name.position});
    } else if (character != '"') {
      names.back().text += character;
    } else {
      quoted = !quoted;
      if (quoted && index > 0 && option.value[index - 1] == '"') {
        names.back().text += character;
      }
    }
  }
  for (ast::Name& name : names) {
    absl::StripAsciiWhitespace(&name.text);
  }
  return names;
}

struct TableOptions {
  const ast::TableOption* sort_key = nullptr;
  const ast::TableOption* time_key = nullptr;
  const ast::TableOption* parent = nullptr;
  const ast::TableOption* retention = nullptr;
};

TableOptions SortOptions(const std::vector<ast::TableOption>& written) {
  const std::vector<std::string> known = {"sort_key", "time_key", "parent", "retention"};
  TableOptions options;
  const std::array slots = {&options.sort_key, &options.time_key, &options.parent,
                            &options.retention};
  const ast::TableOption* placing = nullptr;
  for (const ast::TableOption& option : written) {
    const ast::Name& name = option.name;
    const auto found = std::ranges::find(known, LowerCase(name.text));
    if (found == known.end()) {
      Reject(name.position,
             "There is no table option \"{}\".{} The options are sort_key, time_key, parent and "
             "retention.",
             name.text, Suggestion(name.text, known));
    }
    if (std::exchange(*slots[found - known.begin()], &option) != nullptr) {
      Reject(name.position, "The option {} is given twice.", name.text);
    }
    if (&option != options.retention && placing != nullptr) {
      Reject(name.position,
             "{} and {} cannot be combined: a table with a sort_key lies on disk, one with a "
             "time_key in memory, and one with a parent in its parent's order.",
             placing->name.text, name.text);
    }
    placing = &option == options.retention ? placing : &option;
  }
  return options;
}

ast::Name OnlyName(const ast::TableOption& option) {
  ast::Names names = ListedNames(option);
  if (names.size() != 1) {
    Reject(option.name.position, "{} takes one name.", option.name.text);
  }
  return std::move(names[0]);
}

void SetTimeKey(TableDefinition& table, const ast::TableOption& option) {
  const ast::Name name = OnlyName(option);
  const std::size_t column = ColumnNumber(table, name);
  if (!table.columns[column].type.is_time()) {
    Reject(name.position, "The time key \"{}\" must be a date or a timestamp, not {}.", name.text,
           table.columns[column].type.ToString());
  }
  std::erase(table.primary_key, column);
  if (table.primary_key.empty()) {
    Reject(name.position, "A table with a time_key needs a PRIMARY KEY of other columns.");
  }
  table.time_key = column;
  table.kind = TableKind::kVersioned;
}

void SetParent(TableDefinition& table, const TableDefinition& parent, const ast::Name& name) {
  if (parent.kind != TableKind::kComposite || parent.primary_key.empty()) {
    Reject(name.position, "The parent \"{}\" needs a PRIMARY KEY and a sort_key.", parent.name);
  }
  if (std::ranges::count(table.foreign_keys, parent.id, &ForeignKey::target) != 1) {
    Reject(name.position, "An attached table needs exactly one foreign key to its parent \"{}\".",
           parent.name);
  }
  table.parent_key = std::ranges::find(table.foreign_keys, parent.id, &ForeignKey::target) -
                     table.foreign_keys.begin();
}

/// The parent is among the tables that it references, so its name alone may say which.
const TableDefinition& FindParent(const BindContext& context, const ast::CreateTable& syntax,
                                  const ast::TableOption& option) {
  const ast::Name name = OnlyName(option);
  const std::vector<ast::ForeignKey>& keys = syntax.elements.foreign_keys;
  const auto is_named = [&](const ast::ForeignKey& key) {
    return SameName(key.target.name.text, name.text);
  };
  ast::TableName parent = std::ranges::count_if(keys, is_named) == 1
                              ? std::ranges::find_if(keys, is_named)->target
                              : NameInRequest(context, name.text);
  parent.name.position = name.position;
  return StoredTable(context, parent).definition();
}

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
  table.primary_key = ColumnNumbers(table, syntax.elements.primary_key);
  table.kind = table.primary_key.empty() ? TableKind::kComposite : TableKind::kDimension;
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
  for (const std::size_t column : table.primary_key) {
    table.columns[column].not_null = true;
  }
  const TableDefinition* parent =
      options.parent != nullptr ? &FindParent(context, syntax, *options.parent) : nullptr;
  BindForeignKeys(context, syntax.elements.foreign_keys, parent != nullptr ? parent->id : kNoTable,
                  table);
  if (parent != nullptr) {
    SetParent(table, *parent, options.parent->name);
  }
  for (std::size_t key = 0; key < syntax.elements.foreign_keys.size(); ++key) {
    const std::optional<std::size_t> cascade = syntax.elements.foreign_keys[key].cascade;
    if (cascade && key != table.parent_key) {
      Refuse(*cascade, "ON DELETE CASCADE, except to the parent of an attached table,",
             "A row whose key is missing stays, and matches nothing.");
    }
  }
}

Query BindTableRows(Binding& binding, const ast::CreateTable& syntax, TableDefinition& table) {
  BoundQuery rows = BindQuery(binding, {}, *syntax.query);
  if (syntax.column_names.size() > rows.columns.size()) {
    Reject(syntax.column_names[0].position, "The query has {} columns, but {} names are given.",
           rows.columns.size(), syntax.column_names.size());
  }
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
  for (const ast::ColumnDeclaration& column : syntax.elements.columns) {
    table.columns.push_back(BindNewColumn(binding, table, column));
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

Interval BindRetention(const std::string& text, std::size_t position) {
  const std::optional<Interval> length = ParseInterval(text);
  // A bare number would count seconds, and delete what its author meant to keep for days.
  if (!length || length != ParseInterval(text, "day") || *length == Interval{} ||
      std::min<std::int64_t>({length->months, length->days, length->micros}) < 0) {
    Reject(position, "retention takes a positive length of time with its unit, such as '90 days'.");
  }
  return *length;
}

ColumnDefinition BindNewColumn(Binding& binding, const TableDefinition& table,
                               const ast::ColumnDeclaration& syntax) {
  const ast::Name& name = syntax.name;
  if (table.FindColumn(name.text)) {
    FailAt(name.position, ErrorCode::kAlreadyExists, "Table \"{}\" already has a column \"{}\".",
           table.name, name.text);
  }
  if (table.visible_column_count() >= kMaxColumns) {
    Reject(name.position, "A table has at most {} columns.", kMaxColumns);
  }
  ColumnDefinition column{name.text, syntax.type, syntax.not_null};
  if (syntax.default_value) {
    CheckPlainConstant(*syntax.default_value);
    const VisibleNames nothing;
    const Scope scope{&nothing};
    Value value =
        ValueOf(BindStoredValue({binding, scope, "DEFAULT"}, *syntax.default_value, column),
                syntax.default_value->position);
    if (!value.is_null()) {
      column.default_value = std::move(value);
    }
  }
  return column;
}

}  // namespace orrery::binder
