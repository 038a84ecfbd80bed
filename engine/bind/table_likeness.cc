#include "engine/bind/table_likeness.h"

#include "engine/bind/bind_constraint.h"
#include "engine/bind/bind_create_table.h"
#include "engine/bind/bind_table.h"
#include "engine/expression/number_types.h"
#include "engine/parse/fail_at.h"
#include "storage/catalog/definition_edits.h"

namespace orrery::binder {
namespace {

/// The sort key and the time key come too, or a copy of large facts would have to fit in memory,
/// and one of a versioned dimension could not take its versions.
void CopyKeys(const TableDefinition& source, std::size_t first_column, std::size_t position,
              TableDefinition& table) {
  const auto shifted = [&](std::vector<std::size_t> columns) {
    for (std::size_t& column : columns) {
      column += first_column;
    }
    return columns;
  };
  if (!source.primary_key.empty()) {
    if (!table.primary_key.empty()) {
      Reject(position, "A table has one primary key, and \"{}\" would bring another.", source.name);
    }
    table.primary_key = shifted(source.primary_key);
  }
  if (source.time_key) {
    table.time_key = *source.time_key + first_column;
  }
  if (table.sort_key.empty()) {
    table.sort_key = shifted(StoredOrderOf(source));
  }
}

}  // namespace

void AddLikeness(Binding& binding, const ast::Like& like, TableDefinition& table) {
  const std::size_t position = like.table.name.position;
  const std::size_t first_column = table.columns.size();
  Binding reading(binding.context);
  const FromRows relation = BindTable(reading, {}, like.table, nullptr);
  for (const NamedValue& column : relation.names.columns) {
    table.columns.push_back(BindNewColumn(
        binding, table, {{column.name, position}, DeliveredType(column.value->type).ordinary()}));
  }
  const auto* scan = std::get_if<ScanNode>(&relation.plan->node);
  if (scan == nullptr || !reading.dependencies.views.empty() ||
      !reading.dependencies.names.front().suffix.empty()) {
    return;
  }
  const TableDefinition& source = scan->table->definition();
  for (std::size_t column = 0; column < relation.names.columns.size(); ++column) {
    const ColumnDefinition& original = source.columns[column];
    ColumnDefinition& copy = table.columns[first_column + column];
    copy.not_null = original.not_null;
    copy.comment = like.with_comments ? original.comment : "";
    if (like.with_defaults) {
      copy.default_value = original.default_value;
      copy.default_expression = original.default_expression;
      copy.default_enums = original.default_enums;
    }
  }
  if (like.with_indexes) {
    CopyKeys(source, first_column, position, table);
  }
  for (const TableConstraint& constraint : source.constraints) {
    if (constraint.kind == ConstraintKind::kCheck ? like.with_constraints : like.with_indexes) {
      CopyConstraint(binding.snapshot(), constraint, table);
    }
  }
}

}  // namespace orrery::binder
