#include "engine/bind/bind_insert.h"

#include <algorithm>
#include <utility>

#include "engine/bind/bind_values.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/column_defaults.h"
#include "engine/bind/merge_branches.h"
#include "engine/bind/on_conflict.h"
#include "engine/bind/privileges.h"
#include "engine/bind/row_policies.h"
#include "engine/bind/search_path.h"
#include "engine/bind/written_rows.h"
#include "engine/parse/fail_at.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

BoundQuery BindNewRows(Binding& binding, const Environment& environment,
                       const TableDefinition& table, const ast::Insert& syntax,
                       std::vector<std::size_t>& columns) {
  if (!syntax.rows) {
    // A default needs no privilege on its column.
    RequireInsertion(binding.context.rights, table, {}, syntax.target.table.name.position);
    columns = {0};
    return BindValues(binding, environment, {{{{ast::ExprKind::kDefault}}}},
                      std::span(table.columns).first(1));
  }
  const ast::Query& query = *syntax.rows;
  const auto* values = std::get_if<ast::Values>(&query.body);
  if (values != nullptr && query.with.tables.empty() && query.order.empty() && !query.limit &&
      !query.offset) {
    columns = FilledColumns(binding.context.rights, table, syntax.columns, values->rows[0].size(),
                            query.position);
    std::vector<ColumnDefinition> targets;
    targets.reserve(columns.size());
    for (const std::size_t column : columns) {
      targets.push_back(table.columns[column]);
    }
    return BindValues(binding, environment, *values, targets);
  }
  BoundQuery rows = BindQuery(binding, environment, query);
  columns = FilledColumns(binding.context.rights, table, syntax.columns, rows.columns.size(),
                          query.position);
  std::vector<Type> types;
  for (const std::size_t column : columns) {
    rows.columns[types.size()].name = table.columns[column].name;
    types.push_back(table.columns[column].type);
  }
  Locating(query.position, [&] { ConvertColumns(binding, rows, types, MakeAssignmentCast); });
  return rows;
}

/// `is_undated` says that the new rows lack the time key of their table.
std::vector<NamedValue> BindInsertReturning(Binding& binding, const Environment& environment,
                                            const TableDefinition& table, const ast::Insert& syntax,
                                            bool is_undated, NewRows& rows) {
  if (syntax.returning.empty()) {
    return {};
  }
  const bool may_update = syntax.on_conflict && !syntax.on_conflict->assignments.empty();
  if (is_undated && !may_update) {
    // Only a key that has no version in effect gets in, and that has always held.
    ExpressionPtr& time = rows.row[*table.time_key];
    time = MakeConstant(Value::Of(time->type, kTimeMinusInfinity));
  }
  ComputeOnce(binding, rows.plan, rows.row);
  VisibleNames names;
  RequirePrivilege(binding.context.rights, Privilege::kSelect, table,
                   syntax.returning[0].value.position);
  for (std::size_t column = 0; column < rows.row.size(); ++column) {
    if (binding.context.rights.MayRead(table, column)) {
      names.columns.push_back({table.columns[column].name, rows.row[column]});
    }
  }
  names.ranges = {{syntax.target.alias ? syntax.target.alias->text : table.name, names.columns}};
  if (!syntax.target.alias) {
    names.ranges[0].schemas = NamesOfSchema(table.schema);
  }
  std::vector<NamedValue> returned =
      BindReturning(binding, {&names, {&rows.plan}, environment}, syntax.returning);
  if (is_undated && may_update) {
    RefuseToReturn(
        binding, returned, {table.columns[*table.time_key].name, rows.row[*table.time_key]},
        syntax.returning[0].value.position, "a snapshot gets its time only as it is stored");
  }
  return returned;
}

}  // namespace

std::vector<std::size_t> FilledColumns(const Rights& rights, const TableDefinition& table,
                                       const ast::Names& listed, std::size_t value_count,
                                       std::size_t position) {
  RequirePrivilege(rights, Privilege::kInsert, table, position);
  std::vector<std::size_t> columns = rights.is_limited()
                                         ? ColumnNumbers(AsSeenBy(rights, table), listed)
                                         : ColumnNumbers(table, listed);
  if (listed.empty()) {
    columns = SeenColumns(rights, table);
    columns.resize(std::min(value_count, columns.size()));
  }
  if (columns.size() != value_count) {
    FailAt(position, sqlstate::kSyntaxError, "INSERT has {} values for {} columns.", value_count,
           columns.size());
  }
  RequireInsertion(rights, table, columns, position);
  return columns;
}

NewRows WholeRows(Binding& binding, const TableDefinition& table, BoundQuery query,
                  std::vector<std::size_t> columns) {
  NewRows rows{std::move(query.plan), std::move(columns)};
  for (const ColumnDefinition& column :
       std::span(table.columns).first(table.visible_column_count())) {
    rows.row.push_back(DefaultOf(binding, column));
  }
  for (std::size_t index = 0; index < rows.columns.size(); ++index) {
    rows.row[rows.columns[index]] = binding.Read(query.columns[index].id);
  }
  return rows;
}

Statement BindInsert(Binding& binding, const ast::Insert& syntax) {
  WithClause with(syntax.with, {});
  const Table& stored = StoredTable(binding.context, syntax.target.table);
  const TableDefinition& table = stored.definition();
  InsertStatement insert{.table = table.id, .zone = binding.context.zone};
  BoundQuery query = BindNewRows(binding, with.environment(), table, syntax, insert.columns);
  AddComputedDefaults(binding, table, insert.columns, query);
  if (!syntax.on_conflict && syntax.returning.empty() &&
      !binding.context.rights.IsBoundByPolicies(table)) {
    with.CheckUnused(binding);
    insert.rows = Finish(binding, std::move(query));
    return insert;
  }
  const bool is_undated = table.time_key && std::ranges::count(insert.columns, table.time_key) == 0;
  NewRows rows = WholeRows(binding, table, std::move(query), insert.columns);
  ConflictHandling conflicts;
  if (syntax.on_conflict) {
    conflicts = BindOnConflict(binding, with.environment(), stored, syntax, rows);
  }
  const std::vector<NamedValue> returned =
      BindInsertReturning(binding, with.environment(), table, syntax, is_undated, rows);
  if (conflicts.merge) {
    CheckMergedRows(binding, rows.plan, stored, *conflicts.merge, conflicts.leading_outputs.front(),
                    conflicts.stored_row, rows.row, /*reads_new_rows=*/true);
  } else {
    CheckRows(binding, rows.plan, stored, rows.row, RowAge::kNew,
              returned.empty() ? Commands{Privilege::kInsert}
                               : Commands{Privilege::kInsert, Privilege::kSelect});
  }
  ExpressionList outputs = std::move(conflicts.leading_outputs);
  for (const std::size_t column : rows.columns) {
    outputs.push_back(rows.row[column]);
  }
  Query written = FinishWrittenRows(binding, with, std::move(rows.plan), outputs, returned);
  if (conflicts.merge) {
    conflicts.merge->rows = std::move(written);
    conflicts.merge->returned_count = returned.size();
    return *std::move(conflicts.merge);
  }
  insert.columns = std::move(rows.columns);
  insert.rows = std::move(written);
  insert.upsert = conflicts.upsert;
  insert.contested_key_sizes = std::move(conflicts.contested_key_sizes);
  insert.returned_count = returned.size();
  return insert;
}

}  // namespace orrery::binder
