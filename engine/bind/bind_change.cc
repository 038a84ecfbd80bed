#include "engine/bind/bind_change.h"

#include <algorithm>
#include <utility>

#include "engine/bind/changed_table.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/written_rows.h"

namespace orrery::binder {
namespace {

/// The rows that a statement changes, each once, joined to the other tables that it names.
class ChangedRows {
 public:
  template <typename Syntax>
  ChangedRows(Binding& binding, const Syntax& syntax)
      : binding_(binding),
        with_(syntax.with, {}),
        rows_(BindTarget(binding, syntax.target)),
        table_(binding, rows_),
        scope_{&rows_.names, {&rows_.plan}, with_.environment()} {
    AddFromItems(binding, with_.environment(), syntax.from, rows_);
    if (syntax.where) {
      ApplyWhere(binding, scope_, *syntax.where);
    }
    table_.IncludeAllVersionsIfDated(syntax.target);
    if (!syntax.from.empty()) {
      AddLimitPerPartition(binding, rows_.plan, {table_.row_id()->column}, {}, {.count = 1});
    }
  }

  [[nodiscard]] ChangedTable& table() { return table_; }
  [[nodiscard]] const Scope& scope() const { return scope_; }

  /// From now on the names of the table's columns stand for these values.
  void ShowNewRow(ExpressionList& row) {
    Substitutes changes;
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (const ExpressionPtr& old = table_.old_row()[column].value; row[column] != old) {
        changes[old->column] = row[column];
      }
    }
    ExpressionList values;
    for (const auto& [old, value] : changes) {
      values.push_back(value);
    }
    ComputeOnce(binding_, rows_.plan, values);
    auto computed = values.begin();
    for (auto& [old, value] : changes) {
      value = *computed++;
    }
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = Substitute(table_.old_row()[column].value, changes);
    }
    const auto show = [&](NamedValue& column) { column.value = Substitute(column.value, changes); };
    std::ranges::for_each(rows_.names.columns, show);
    std::ranges::for_each(rows_.names.ranges.front().columns, show);
  }

  /// Gives the row's id, `values` and `returned`.
  Query Output(ExpressionList values, std::span<const NamedValue> returned) && {
    values.insert(values.begin(), table_.row_id());
    return FinishWrittenRows(binding_, with_, std::move(rows_.plan), values, returned);
  }

 private:
  Binding& binding_;
  WithClause with_;
  FromRows rows_;
  ChangedTable table_;
  const Scope scope_;
};

}  // namespace

UpdateStatement BindUpdate(Binding& binding, const ast::Update& syntax) {
  ChangedRows rows(binding, syntax);
  const ChangedTable& table = rows.table();
  UpdateStatement update{.table = table.definition().id, .adds_versions = table.adds_versions()};
  ExpressionList new_row = table.BindUpdatedRow(rows.scope(), syntax.assignments, update.assigned);
  if (!syntax.returning.empty()) {
    rows.ShowNewRow(new_row);
  }
  const std::vector<NamedValue> returned = BindReturning(binding, rows.scope(), syntax.returning);
  if (!returned.empty() && table.old_row().size() > new_row.size() &&
      std::ranges::count(update.assigned, table.definition().time_key) > 0) {
    RefuseToReturn(binding, returned, table.old_row().back(), syntax.returning[0].value.position,
                   "it is known only once all the versions have moved");
  }
  update.returned_count = returned.size();
  update.rows = std::move(rows).Output(std::move(new_row), returned);
  return update;
}

DeleteStatement BindDelete(Binding& binding, const ast::Delete& syntax) {
  CheckCanDelete(binding.context, syntax.target);
  ChangedRows rows(binding, syntax);
  ChangedTable& table = rows.table();
  table.IncludeFutureKeys();
  const std::vector<NamedValue> returned = BindReturning(binding, rows.scope(), syntax.returning);
  DeleteStatement remove{.table = table.definition().id,
                         .single_versions = table.has_single_versions(),
                         .returned_count = returned.size()};
  ExpressionList key = table.old_key();
  remove.rows = std::move(rows).Output(std::move(key), returned);
  return remove;
}

}  // namespace orrery::binder
