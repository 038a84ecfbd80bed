#include "engine/bind/bind_change.h"

#include <utility>

#include "engine/bind/bind_from.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/bind_values.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/subqueries.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// The rows that a statement changes, each once, joined to the other tables that it names.
class ChangedRows {
 public:
  template <typename Syntax>
  ChangedRows(Binding& binding, const Syntax& syntax)
      : binding_(binding),
        with_(syntax.with, {}),
        table_(StoredTable(binding.snapshot(), syntax.target.table)),
        rows_(RelationOfTable(binding, table_,
                              syntax.target.alias ? syntax.target.alias->text : table().name)),
        old_row_(rows_.names.columns),
        row_id_(ScannedColumn(binding, std::get<ScanNode>(rows_.plan->node), ScanColumn::kRowId)),
        scope_{&rows_.names, {&rows_.plan}, with_.environment()} {
    AddFromItems(binding, with_.environment(), syntax.from, rows_);
    if (syntax.where) {
      ApplyWhere(binding, scope_, *syntax.where);
    }
    if (!syntax.from.empty()) {
      AddLimitPerPartition(binding, rows_.plan, {row_id_}, {}, {.count = 1});
    }
  }

  [[nodiscard]] const TableDefinition& table() const { return table_.definition(); }
  [[nodiscard]] const Scope& scope() const { return scope_; }
  [[nodiscard]] const NamedValue& old_value(std::size_t column) const { return old_row_[column]; }

  /// Gives the row's id, and then `values`.
  Query Output(std::vector<NamedValue> values) && {
    values.insert(values.begin(), {"row_id", binding_.Read(row_id_)});
    BoundQuery query{std::move(rows_.plan)};
    for (NamedValue& column : values) {
      column.value = AttachSubqueries(binding_, query.plan, column.value);
    }
    for (const ColumnId id : AddProjection(binding_, query.plan, values)) {
      query.columns.push_back({values[query.columns.size()].name, id});
    }
    with_.CheckUnused(binding_);
    return Finish(binding_, std::move(query));
  }

 private:
  Binding& binding_;
  WithClause with_;
  const Table& table_;
  Relation rows_;
  const std::vector<NamedValue> old_row_;
  const ColumnId row_id_;
  const Scope scope_;
};

/// Time keys are in UTC, whatever the request's zone.
ExpressionPtr NowAs(const Binding& binding, Type type) {
  return MakeCast(MakeConstant(Value::Of(kTimestampTzType, binding.context.now)), type, {});
}

}  // namespace

ExpressionList BindAssignments(const Clause& clause, const TableDefinition& table,
                               std::span<const ast::Assignment> assignments) {
  ExpressionList values(table.visible_column_count());
  for (const auto& [name, value] : assignments) {
    const std::size_t column = ColumnNumber(table, name);
    if (values[column]) {
      Reject(name.position, "Column \"{}\" is set twice.", name.text);
    }
    values[column] = BindStoredValue(clause, value, table.columns[column]);
  }
  return values;
}

UpdateStatement BindUpdate(Binding& binding, const ast::Update& syntax) {
  ChangedRows rows(binding, syntax);
  const TableDefinition& table = rows.table();
  for (const ast::Assignment& assignment : syntax.assignments) {
    if (ColumnNumber(table, assignment.column) == table.time_key) {
      Reject(assignment.column.position,
             "UPDATE cannot set the time key \"{}\": it adds a version that takes effect now. "
             "INSERT a version to give it another time.",
             assignment.column.text);
    }
  }
  const ExpressionList values =
      BindAssignments({binding, rows.scope(), "SET"}, table, syntax.assignments);
  UpdateStatement update{table.id};
  std::vector<NamedValue> new_row;
  for (std::size_t column = 0; column < values.size(); ++column) {
    NamedValue& cell = new_row.emplace_back(rows.old_value(column));
    if (values[column]) {
      cell.value = values[column];
      update.assigned.push_back(column);
    } else if (column == table.time_key) {
      cell.value = NowAs(binding, cell.value->type);
    }
  }
  update.rows = std::move(rows).Output(std::move(new_row));
  return update;
}

DeleteStatement BindDelete(Binding& binding, const ast::Delete& syntax) {
  ChangedRows rows(binding, syntax);
  const TableDefinition& table = rows.table();
  std::vector<NamedValue> key;
  key.reserve(table.primary_key.size());
  for (const std::size_t column : table.primary_key) {
    key.push_back(rows.old_value(column));
  }
  return {table.id, std::move(rows).Output(std::move(key))};
}

}  // namespace orrery::binder
