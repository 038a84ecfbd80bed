#include "engine/bind/show.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/bind/bind_foreign_key.h"
#include "engine/bind/bind_values.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/constraint_formulas.h"
#include "engine/bind/session_calls.h"
#include "engine/expression/number_types.h"
#include "engine/parse/names.h"

namespace orrery::binder {
namespace {

using TextRow = std::vector<std::string>;

BoundQuery BindTextRows(Binding& binding, const TextRow& names, const std::vector<TextRow>& rows,
                        const Value& for_empty = Value()) {
  Schema schema;
  Batch batch{rows.size()};
  for (const std::string& name : names) {
    Column& column = batch.columns.emplace_back(kTextType);
    for (const TextRow& row : rows) {
      const std::string& cell = row[schema.size()];
      column.AppendValue(cell.empty() ? for_empty : Value::Text(cell));
    }
    schema.push_back({name, kTextType});
  }
  return BindBatch(binding, schema, std::move(batch));
}

std::string KeysOfColumn(const BindContext& context, const TableDefinition& table,
                         std::size_t column) {
  const Snapshot& snapshot = *context.snapshot;
  const Rights& rights = context.rights;
  TextRow keys;
  if (std::ranges::count(table.primary_key, column) > 0 &&
      rights.MaySeeAll(table, table.primary_key)) {
    keys.emplace_back("primary key");
  }
  if (std::ranges::count(table.sort_key, column) > 0 && rights.MaySeeAll(table, table.sort_key)) {
    keys.emplace_back("sort key");
  }
  if (table.time_key == column) {
    keys.emplace_back("time key");
  }
  for (const ForeignKey& key : table.foreign_keys) {
    if (!rights.MaySee(table, key)) {
      continue;
    }
    const std::string target = snapshot.table(key.target).definition().qualified_name().Label();
    if (std::ranges::count(key.columns, column) > 0) {
      keys.push_back("references " + target +
                     (key.header_time ? " as of " + TimeColumnName(snapshot, table, key) : ""));
    } else if (key.time_column == column) {
      keys.push_back("time of " + target);
    }
  }
  for (const TableConstraint& constraint : table.constraints) {
    if (constraint.kind != ConstraintKind::kIndex && constraint.Reads(table.columns[column].name) &&
        rights.MaySee(table, constraint)) {
      keys.push_back((constraint.is_index() ? "UNIQUE " : "") + ConstraintText(constraint));
    }
  }
  return fmt::to_string(fmt::join(keys, ", "));
}

/// The view whose columns the query lists, as that of `DESCRIBE view` does, if any.
const ViewDefinition* DescribedView(const BindContext& context, const ast::Query& query) {
  const auto* select = std::get_if<ast::Select>(&query.body);
  if (select == nullptr || !query.with.tables.empty() || select->from.size() != 1 ||
      select->items.size() != 1 || select->items[0].value.kind != ast::ExprKind::kStar ||
      !select->items[0].value.names.empty()) {
    return nullptr;
  }
  const auto* name = std::get_if<ast::TableName>(&select->from[0].source);
  return name != nullptr ? FindView(context, *name) : nullptr;
}

}  // namespace

BoundQuery BindShowSetting(Binding& binding, const ast::Name& name) {
  if (!SameName(name.text, "all")) {
    const ShownSetting setting = SettingNamed(binding.context, name);
    return BindTextRows(binding, {setting.name}, {{setting.value}}, Value::Text(""));
  }
  std::vector<TextRow> rows;
  for (const ShownSetting& setting : AllSettings(binding.context, name.position)) {
    rows.push_back({setting.name, setting.value, setting.description});
  }
  return BindTextRows(binding, {"name", "setting", "description"}, rows, Value::Text(""));
}

BoundQuery BindShowTables(Binding& binding) {
  std::vector<TextRow> rows;
  const auto add = [&](const std::string& schema, const std::string& name, const char* type) {
    if (binding.context.search_path.MaySee(schema)) {
      rows.push_back({std::string(kCatalogName), schema, name, type});
    }
  };
  for (const Table* table : binding.snapshot().tables()) {
    const TableDefinition& definition = table->definition();
    if (!binding.context.rights.MaySee(definition)) {
      continue;
    }
    add(definition.schema, definition.name, "BASE TABLE");
    if (definition.kind == TableKind::kVersioned) {
      add(definition.schema, definition.name + "_current", "VIEW");
      add(definition.schema, definition.name + "_history", "VIEW");
    }
  }
  for (const ViewDefinition* view : binding.snapshot().views()) {
    if (binding.context.rights.MaySee(*view)) {
      add(view->schema, view->name, view->is_materialized ? "MATERIALIZED VIEW" : "VIEW");
    }
  }
  std::ranges::sort(rows, {},
                    [](const TextRow& row) { return QualifiedName{row[1], row[2]}.Folded(); });
  return BindTextRows(binding, {"table_catalog", "table_schema", "table_name", "table_type"}, rows);
}

BoundQuery BindDescribe(Binding& binding, const ast::Query& query) {
  binding.applies_policies = false;
  BoundQuery described = BindQuery(binding, {}, query);
  // Only a table's own columns are known to keep their constraints.
  const bool is_table = described.plan->inputs.size() == 1 &&
                        std::holds_alternative<ScanNode>(described.plan->inputs[0]->node);
  const ViewDefinition* view = DescribedView(binding.context, query);
  std::vector<TextRow> rows;
  for (const OutputColumn& column : described.columns) {
    TextRow& row = rows.emplace_back(TextRow{
        column.name, DeliveredType(binding.columns[column.id].type).ToString(), "YES", "", ""});
    const Origin* origin = binding.OriginOf(*binding.Read(column.id));
    if (is_table && origin != nullptr && origin->column != ScanColumn::kValidTo) {
      const TableDefinition& table = origin->scan->table->definition();
      row[2] = table.columns[origin->column].not_null ? "NO" : "YES";
      row[3] = KeysOfColumn(binding.context, table, origin->column);
      row[4] = table.columns[origin->column].comment;
    }
  }
  auto commented = rows.begin();
  for (std::size_t column = 0;
       view != nullptr && column < view->column_comments.size() && commented != rows.end();
       ++column) {
    if (binding.context.rights.MaySee(*view, column)) {
      (*commented++)[4] = view->column_comments[column];
    }
  }
  binding.unused_plans.push_back(std::move(described.plan));
  TextRow names = {"column_name", "data_type", "is_nullable", "keys"};
  if (std::ranges::any_of(rows, [](const TextRow& row) { return !row[4].empty(); })) {
    names.emplace_back("comment");
  }
  return BindTextRows(binding, names, rows);
}

}  // namespace orrery::binder
