#include "engine/bind/bind_foreign_key.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "engine/bind/bind.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/search_path.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

[[noreturn]] void FailOnWrongKey(const TableDefinition& target, std::size_t position) {
  std::vector<std::string> names;
  names.reserve(target.primary_key.size());
  for (const std::size_t column : target.primary_key) {
    names.push_back(target.columns[column].name);
  }
  Reject(
      position, "A foreign key to \"{}\" must match its primary key ({}){}.", target.name,
      fmt::join(names, ", "),
      target.time_key ? ", and may add its time key " + target.columns[*target.time_key].name : "");
}

struct DeclaredKey {
  ForeignKey key;
  /// A time column that the table lacks.
  const ast::Name* header_time = nullptr;
};

/// `table` may not be stored yet, and its session may only just have got its temporary schema.
bool MeansItself(BindContext context, const TableDefinition& table, const ast::TableName& name) {
  if (table.is_temporary()) {
    context.search_path.temporary_schema = table.schema;
  }
  const QualifiedName own = table.qualified_name().Folded();
  const std::optional<QualifiedName> found =
      FindOnPath(context, name, [&](const QualifiedName& tried) {
        return tried.Folded() == own || NameConflict(*context.snapshot, tried);
      });
  return found && found->Folded() == own;
}

DeclaredKey BindForeignKey(const BindContext& context, const TableDefinition& table,
                           const ast::ForeignKey& syntax) {
  const std::size_t position = syntax.target.name.position;
  const bool to_itself = MeansItself(context, table, syntax.target);
  const TableDefinition& target =
      to_itself ? table : StoredTable(context, syntax.target).definition();
  if (target.is_temporary() != table.is_temporary()) {
    Reject(position,
           "A foreign key cannot lead from a temporary table to a permanent one, or back.");
  }
  if (target.primary_key.empty()) {
    Reject(position, "Table \"{}\" has no primary key to reference.", target.name);
  }
  std::vector<std::size_t> referenced = ColumnNumbers(target, syntax.target_columns);
  if (referenced.empty()) {
    referenced = target.primary_key;
    if (target.time_key && syntax.columns.size() > referenced.size()) {
      referenced.push_back(*target.time_key);
    }
  }
  if (syntax.columns.size() != referenced.size()) {
    FailOnWrongKey(target, position);
  }
  ast::Names names = syntax.columns;
  const ast::Name* header_time = nullptr;
  if (const std::size_t time = std::ranges::find(referenced, target.time_key) - referenced.begin();
      time < names.size() && !table.FindColumn(names[time].text)) {
    header_time = &syntax.columns[time];
    names.erase(names.begin() + time);
    referenced.erase(referenced.begin() + time);
  }
  const std::vector<std::size_t> own = ColumnNumbers(table, names);

  const auto counterpart = [&](std::size_t target_column) {
    const auto found = std::ranges::find(referenced, target_column);
    if (found == referenced.end()) {
      FailOnWrongKey(target, position);
    }
    const std::size_t part = found - referenced.begin();
    const ColumnDefinition& column = table.columns[own[part]];
    const ColumnDefinition& key = target.columns[target_column];
    if (target_column == target.time_key ? !column.type.is_time()
                                         : !CanReference(column.type, key.type)) {
      Reject(names[part].position, "Column \"{}\" is {}, but {}.{} is {}.", column.name,
             column.type.ToString(), target.name, key.name, key.type.ToString());
    }
    return own[part];
  };
  ForeignKey key{.target = target.id, .name = syntax.name};
  for (const std::size_t column : target.primary_key) {
    key.columns.push_back(counterpart(column));
  }
  if (own.size() > key.columns.size()) {
    if (!target.time_key || own.size() > key.columns.size() + 1) {
      FailOnWrongKey(target, position);
    }
    key.time_column = counterpart(*target.time_key);
  }
  return {key, header_time};
}

std::string PathTo(const TableDefinition& table, const ForeignKey& key,
                   const ColumnDefinition& column) {
  return table.columns[key.columns.front()].name + "." + column.name;
}

HeaderColumn FindHeaderTime(const Snapshot& snapshot, const TableDefinition& table, TableId parent,
                            const ast::Name& name) {
  std::vector<HeaderColumn> found;
  std::vector<std::string> paths;
  for (std::size_t index = 0; index < table.foreign_keys.size(); ++index) {
    const ForeignKey& key = table.foreign_keys[index];
    const TableDefinition& header =
        key.target == table.id ? table : snapshot.table(key.target).definition();
    for (const ColumnDefinition& column : header.columns) {
      if (&header == &table || header.time_key || column.hidden || !column.type.is_time() ||
          !(SameName(column.name, name.text) || SameName(PathTo(table, key, column), name.text))) {
        continue;
      }
      if (key.target == parent) {
        return {index, column.id};
      }
      found.push_back({index, column.id});
      paths.push_back(PathTo(table, key, column));
    }
  }
  if (found.empty()) {
    FailAt(
        name.position, sqlstate::kUndefinedColumn,
        "Table \"{}\" has no column \"{}\", and no table without versions that it references has a "
        "date or timestamp of that name.",
        table.name, name.text);
  }
  if (found.size() > 1) {
    Reject(name.position, "The time \"{}\" is ambiguous. Write {} or {}, with the quotes.",
           name.text, QuoteIdentifier(paths[0]), QuoteIdentifier(paths[1]));
  }
  return found.front();
}

}  // namespace

bool CanReference(Type column, Type key) {
  return (column.is_integer() && key.is_integer()) ||
         (column.id == key.id && column.physical() == key.physical() && column.scale == key.scale);
}

void BindForeignKeys(const BindContext& context, std::span<const ast::ForeignKey> syntax,
                     TableId parent, TableDefinition& table) {
  std::vector<const ast::Name*> header_times(table.foreign_keys.size());
  for (const ast::ForeignKey& written : syntax) {
    const DeclaredKey declared = BindForeignKey(context, table, written);
    table.foreign_keys.push_back(declared.key);
    header_times.push_back(declared.header_time);
  }
  for (std::size_t key = 0; key < header_times.size(); ++key) {
    if (header_times[key] != nullptr) {
      table.foreign_keys[key].header_time =
          FindHeaderTime(*context.snapshot, table, parent, *header_times[key]);
    }
  }
}

void SetPrimaryKey(const ast::TableElements& syntax, TableDefinition& table) {
  if (syntax.primary_key.empty()) {
    return;
  }
  if (!table.primary_key.empty()) {
    Reject(syntax.primary_key[0].position, "Table \"{}\" already has a primary key.", table.name);
  }
  table.primary_key = ColumnNumbers(table, syntax.primary_key);
  table.primary_key_name = syntax.primary_key_name;
  for (const std::size_t column : table.primary_key) {
    table.columns[column].not_null = true;
  }
  std::erase(table.primary_key, table.time_key);
}

void CheckCascades(std::span<const ast::ForeignKey> syntax, const TableDefinition& table) {
  const std::size_t first = table.foreign_keys.size() - syntax.size();
  for (std::size_t key = 0; key < syntax.size(); ++key) {
    if (const std::optional<std::size_t> cascade = syntax[key].cascade;
        cascade && first + key != table.parent_key) {
      Refuse(*cascade, "ON DELETE CASCADE, except to the parent of an attached table,",
             "A row whose key is missing stays, and matches nothing.");
    }
  }
}

std::string TimeColumnName(const Snapshot& snapshot, const TableDefinition& table,
                           const ForeignKey& key) {
  if (!key.header_time) {
    return key.time_column ? table.columns[*key.time_column].name : "";
  }
  const ForeignKey& to_header = table.foreign_keys[key.header_time->key];
  const TableDefinition& header = snapshot.table(to_header.target).definition();
  return PathTo(table, to_header,
                header.columns[*header.FindColumnById(key.header_time->column_id)]);
}

}  // namespace orrery::binder
