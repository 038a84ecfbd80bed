#include "engine/system/descriptions.h"

#include <algorithm>
#include <string>

#include "engine/bind/bind.h"
#include "engine/bind/bind_foreign_key.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/constraint_formulas.h"
#include "engine/parse/names.h"
#include "engine/system/virtual_tables.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

/// The binder's errors point into SQL text, and these names come from none.
template <typename Lookup>
decltype(auto) WithoutPosition(const Lookup& lookup) {
  try {
    return lookup();
  } catch (const Error& error) {
    throw Error(error.code(), error.what());
  }
}

RelationKind KindOf(const TableDefinition& table) {
  switch (table.kind) {
    case TableKind::kDimension:
      return RelationKind::kDimension;
    case TableKind::kVersioned:
      return RelationKind::kVersionedDimension;
    case TableKind::kAttached:
      return RelationKind::kAttached;
    case TableKind::kComposite:
      break;
  }
  return RelationKind::kComposite;
}

std::vector<std::string> NamesOf(const TableDefinition& table,
                                 const std::vector<std::size_t>& columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(),
                         [&](std::size_t column) { return table.columns[column].name; });
  return names;
}

TableDescription DescribeView(const ViewDefinition& view, const Snapshot& snapshot) {
  const BindContext context{.snapshot = &snapshot, .virtual_tables = EmptyVirtualTables()};
  TableDescription description{
      .name = view.name, .kind = RelationKind::kView, .view_sql = ViewText(view, context)};
  try {
    for (const Field& field : ViewSchema(view, context)) {
      description.columns.push_back({field.name, field.type});
    }
  } catch (const Error& error) {
    // One broken view must not hide the rest of the catalog. Reading it gives the reason.
    if (error.code() == ErrorCode::kInternal) {
      throw;
    }
  }
  return description;
}

}  // namespace

const Table& TableNamed(const Snapshot& snapshot, std::string_view name) {
  return WithoutPosition(
      [&]() -> const Table& { return binder::StoredTable(snapshot, {"", {std::string(name)}}); });
}

std::size_t ColumnNamed(const TableDefinition& table, std::string_view name) {
  return WithoutPosition([&] { return binder::ColumnNumber(table, {std::string(name)}); });
}

TableDescription DescribeNamed(const Snapshot& snapshot, std::string_view name) {
  const ViewDefinition* view = snapshot.FindView(name);
  return view != nullptr ? DescribeView(*view, snapshot)
                         : DescribeDefinition(TableNamed(snapshot, name).definition(), snapshot);
}

TableDescription DescribeDefinition(const TableDefinition& table, const Snapshot& snapshot) {
  TableDescription description{
      .name = table.name,
      .kind = KindOf(table),
      .primary_key = NamesOf(table, table.primary_key),
      .sort_key = NamesOf(table, table.sort_key),
      .time_key = table.time_key ? table.columns[*table.time_key].name : ""};
  for (const ColumnDefinition& column : table.columns) {
    if (!column.hidden) {
      description.columns.push_back({column.name, column.type, !column.not_null});
    }
  }
  for (const ForeignKey& key : table.foreign_keys) {
    const TableDefinition& target =
        key.target == table.id ? table : snapshot.table(key.target).definition();
    description.foreign_keys.push_back({NamesOf(table, key.columns), target.name,
                                        NamesOf(target, target.primary_key),
                                        binder::TimeColumnName(snapshot, table, key)});
  }
  for (const TableConstraint& constraint : table.constraints) {
    description.constraints.push_back({constraint.name, constraint.is_index(),
                                       constraint.is_unique(), binder::ConstraintText(constraint)});
  }
  if (table.retention) {
    AppendInterval(*table.retention, description.retention);
  }
  if (table.parent_key) {
    description.parent = description.foreign_keys[*table.parent_key].referenced_table;
  }
  if (const Table* stored = snapshot.FindTable(table.name)) {
    description.row_count = stored->row_count();
  }
  return description;
}

std::vector<TableDescription> DescribeAll(const Snapshot& snapshot) {
  std::vector<TableDescription> descriptions;
  for (const Table* table : snapshot.tables()) {
    descriptions.push_back(DescribeDefinition(table->definition(), snapshot));
  }
  for (const ViewDefinition* view : snapshot.views()) {
    descriptions.push_back(DescribeView(*view, snapshot));
  }
  std::ranges::sort(descriptions, {}, [](const auto& table) { return LowerCase(table.name); });
  return descriptions;
}

}  // namespace orrery
