#include "engine/bind/bind_foreign_key.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "engine/bind/catalog_names.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::binder {
namespace {

/// Whether equal values are stored alike.
bool CanReference(Type column, Type key) {
  return (column.is_integer() && key.is_integer()) ||
         (column.id == key.id && column.physical() == key.physical() && column.scale == key.scale);
}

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

}  // namespace

ForeignKey BindForeignKey(const Snapshot& snapshot, const TableDefinition& table,
                          const ast::ForeignKey& syntax) {
  const std::size_t position = syntax.target.name.position;
  const bool to_itself =
      IsInDefaultSchema(syntax.target) && SameName(syntax.target.name.text, table.name);
  const TableDefinition& target =
      to_itself ? table : StoredTable(snapshot, syntax.target).definition();
  if (target.primary_key.empty()) {
    Reject(position, "Table \"{}\" has no primary key to reference.", target.name);
  }
  const std::vector<std::size_t> own = ColumnNumbers(table, syntax.columns);
  std::vector<std::size_t> referenced = ColumnNumbers(target, syntax.target_columns);
  if (referenced.empty()) {
    referenced = target.primary_key;
    if (target.time_key && own.size() > referenced.size()) {
      referenced.push_back(*target.time_key);
    }
  }
  if (own.size() != referenced.size()) {
    FailOnWrongKey(target, position);
  }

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
      Reject(syntax.columns[part].position, "Column \"{}\" is {}, but {}.{} is {}.", column.name,
             column.type.ToString(), target.name, key.name, key.type.ToString());
    }
    return own[part];
  };
  ForeignKey key{.target = target.id};
  for (const std::size_t column : target.primary_key) {
    key.columns.push_back(counterpart(column));
  }
  if (own.size() > key.columns.size()) {
    if (!target.time_key || own.size() > key.columns.size() + 1) {
      FailOnWrongKey(target, position);
    }
    key.time_column = counterpart(*target.time_key);
  }
  return key;
}

}  // namespace orrery::binder
