#include "engine/bind/merge_branches.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "engine/bind/branches.h"
#include "engine/bind/column_defaults.h"
#include "engine/bind/row_policies.h"
#include "engine/bind/subqueries.h"

namespace orrery::binder {
namespace {

ExpressionPtr NumberConstant(auto number) {
  return MakeConstant(Value::BigInt(static_cast<std::int64_t>(number)));
}

/// The position of the branch that acts on a row, or NULL.
ExpressionPtr ActingBranch(Binding& binding, std::span<const MergeBranch> branches) {
  std::vector<CaseBranch> choices;
  Branches way(binding, Branches::Kind::kChoices);
  for (const MergeBranch& branch : branches) {
    way.Reach(*branch.condition);
    way.StopIf(branch.condition, true);
    choices.push_back({branch.condition, branch.action ? NumberConstant(choices.size())
                                                       : MakeConstant(Value::Null(kBigIntType))});
  }
  return MakeCase(std::move(choices), nullptr, binding.expressions);
}

}  // namespace

MergeBranch InsertingBranch(Binding& binding, ExpressionPtr condition, const TableDefinition& table,
                            std::span<const std::size_t> columns, const ExpressionList& values) {
  const bool is_undated = table.time_key && std::ranges::count(columns, *table.time_key) == 0;
  MergeBranch branch{std::move(condition),
                     is_undated ? RowAction::kInsertUndated : RowAction::kInsert};
  for (const ColumnDefinition& column :
       std::span(table.columns).first(table.visible_column_count())) {
    branch.row.push_back(DefaultOf(binding, column));
  }
  for (std::size_t index = 0; index < columns.size(); ++index) {
    branch.row[columns[index]] = values[index];
  }
  return branch;
}

ExpressionList ChooseBranches(Binding& binding, PlanPtr& plan, const ChangedTable& table,
                              std::span<const MergeBranch> branches) {
  const ExpressionPtr choice = AttachSubqueries(binding, plan, ActingBranch(binding, branches));
  const ExpressionPtr chosen = binding.Read(AddColumns(binding, plan, {&choice, 1}).front());
  AddFilter(plan, {MakeNot(MakeIsNull(chosen))});

  const bool has_one_action = std::ranges::count_if(branches, [](const MergeBranch& one) {
                                return one.action.has_value();
                              }) == 1;
  const auto by_branch = [&](Type type, const auto& value_of) {
    std::vector<CaseBranch> cases;
    for (std::size_t number = 0; number < branches.size(); ++number) {
      if (const ExpressionPtr value = value_of(branches[number])) {
        ExpressionPtr is_chosen =
            MakeCompare(CompareOp::kEqual, chosen, NumberConstant(number), binding.expressions);
        Branches(binding, Branches::Kind::kChoices).Reach(*value, is_chosen);
        cases.push_back({std::move(is_chosen), value});
      }
    }
    if (cases.empty()) {
      return MakeConstant(Value::Null(type));
    }
    return has_one_action ? cases.front().result
                          : MakeCast(MakeCase(std::move(cases), nullptr, binding.expressions), type,
                                     binding.expressions);
  };
  ExpressionList outputs = {by_branch(kBigIntType,
                                      [](const MergeBranch& one) {
                                        return one.action ? NumberConstant(*one.action) : nullptr;
                                      }),
                            table.row_id()};
  std::ranges::move(table.old_key(), std::back_inserter(outputs));
  const TableDefinition& definition = table.definition();
  for (std::size_t column = 0, count = definition.visible_column_count(); column < count;
       ++column) {
    outputs.push_back(by_branch(definition.columns[column].type, [&](const MergeBranch& one) {
      return one.row.empty() ? nullptr : one.row[column];
    }));
  }
  return outputs;
}

void CheckMergedRows(Binding& binding, PlanPtr& plan, const Table& table,
                     const MergeStatement& merge, const ExpressionPtr& action,
                     std::span<const NamedValue> stored_row, ExpressionList& row,
                     bool reads_new_rows) {
  ExpressionList old_row;
  for (const NamedValue& column : stored_row.first(row.size())) {
    old_row.push_back(column.value);
  }
  for (const RowAction one : merge.actions) {
    const ExpressionPtr when =
        MakeCompare(CompareOp::kEqual, action, NumberConstant(one), binding.expressions);
    Commands commands = {
        one == RowAction::kUpdate
            ? Privilege::kUpdate
            : (one == RowAction::kDelete ? Privilege::kDelete : Privilege::kInsert)};
    if (commands.front() != Privilege::kInsert) {
      CheckRows(binding, plan, table, old_row, RowAge::kStored, commands, when);
    }
    if (reads_new_rows || one == RowAction::kUpdate) {
      commands.push_back(Privilege::kSelect);
    }
    if (one != RowAction::kDelete) {
      CheckRows(binding, plan, table, row, RowAge::kNew, commands, when);
    }
  }
}

MergeStatement MergeStatementOf(const Binding& binding, const ChangedTable& table,
                                std::span<const MergeBranch> branches) {
  MergeStatement merge{.table = table.definition().id,
                       .single_versions = table.has_single_versions(),
                       .zone = binding.context.zone};
  for (const MergeBranch& branch : branches) {
    if (branch.action) {
      merge.actions.insert(*branch.action);
    }
  }
  return merge;
}

}  // namespace orrery::binder
