#include "engine/bind/bind_change.h"

#include <algorithm>
#include <utility>

#include "engine/bind/changed_table.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/privileges.h"
#include "engine/bind/row_policies.h"
#include "engine/bind/written_rows.h"

namespace orrery::binder {
namespace {

bool NamesColumn(const ast::Expr& value) {
  return value.kind == ast::ExprKind::kColumn || value.kind == ast::ExprKind::kStar ||
         std::ranges::any_of(value.arguments, NamesColumn);
}

bool HoldsQuery(const ast::Expr& value) {
  return value.query || std::ranges::any_of(value.arguments, HoldsQuery);
}

template <typename Syntax>
bool AnyExpression(const Syntax& syntax, bool (*test)(const ast::Expr&)) {
  if constexpr (requires { syntax.assignments; }) {
    for (const ast::Assignment& assignment : syntax.assignments) {
      if (test(assignment.value) || std::ranges::any_of(assignment.subscripts, test)) {
        return true;
      }
    }
  }
  return (syntax.where && test(*syntax.where)) ||
         std::ranges::any_of(syntax.returning, test, &ast::SelectItem::value);
}

/// As in PostgreSQL, the policies for SELECT hold too if the statement may read its table.
template <typename Syntax>
Commands CommandsOf(const Rights& rights, const TableDefinition& table, const Syntax& syntax,
                    Privilege command) {
  const std::size_t position = syntax.target.table.name.position;
  RequirePrivilege(rights, command, table, position);
  const bool names_column = AnyExpression(syntax, NamesColumn);
  if (names_column && syntax.from.empty()) {
    RequirePrivilege(rights, Privilege::kSelect, table, position);
  }
  const bool may_read = names_column || !syntax.from.empty() || AnyExpression(syntax, HoldsQuery);
  return may_read && rights.HasOnAnyColumn(Privilege::kSelect, table)
             ? Commands{command, Privilege::kSelect}
             : Commands{command};
}

/// The rows that a statement changes, each once, joined to the other tables that it names.
class ChangedRows {
 public:
  template <typename Syntax>
  ChangedRows(Binding& binding, const Syntax& syntax, Privilege command)
      : binding_(binding),
        with_(syntax.with, {}),
        rows_(BindTarget(binding, syntax.target)),
        table_(binding, rows_),
        scope_{&rows_.names, {&rows_.plan}, with_.environment()},
        commands_(CommandsOf(binding.context.rights, table_.definition(), syntax, command)) {
    HideRows(binding, rows_.plan, commands_);
    AddFromItems(binding, with_.environment(), syntax.from, rows_);
    if (syntax.where) {
      ApplyWhere(binding, scope_, *syntax.where);
    }
    table_.IncludeAllVersionsIfDated(syntax.target);
    table_.RequirePrivilege(command, syntax.target.table.name.position);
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

  void CheckNewRow(ExpressionList& row) {
    CheckRows(binding_, rows_.plan, table_.table(), row, RowAge::kNew, commands_);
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
  const Commands commands_;
};

}  // namespace

UpdateStatement BindUpdate(Binding& binding, const ast::Update& syntax) {
  ChangedRows rows(binding, syntax, Privilege::kUpdate);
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
  rows.CheckNewRow(new_row);
  update.rows = std::move(rows).Output(std::move(new_row), returned);
  return update;
}

DeleteStatement BindDelete(Binding& binding, const ast::Delete& syntax) {
  CheckCanDelete(binding.context, syntax.target);
  ChangedRows rows(binding, syntax, Privilege::kDelete);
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
