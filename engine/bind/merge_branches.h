#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/bind/changed_table.h"

namespace orrery::binder {

/// What happens to the joined rows that meet `condition`, and that of no earlier branch.
struct MergeBranch {
  ExpressionPtr condition;
  /// None leaves them alone.
  std::optional<RowAction> action;
  /// The whole row to write, if there is one.
  ExpressionList row;
};

/// Inserts the row that has `values` in `columns`, and defaults in the others.
[[nodiscard]] MergeBranch InsertingBranch(Binding& binding, ExpressionPtr condition,
                                          const TableDefinition& table,
                                          std::span<const std::size_t> columns,
                                          const ExpressionList& values);

/// Keeps the rows for which a branch acts, and gives the outputs of `MergeStatement::rows`.
[[nodiscard]] ExpressionList ChooseBranches(Binding& binding, PlanPtr& plan,
                                            const ChangedTable& table,
                                            std::span<const MergeBranch> branches);

/// Holds each row to the policies of its `action`. `row` is made to read what was checked.
void CheckMergedRows(Binding& binding, PlanPtr& plan, const Table& table,
                     const MergeStatement& merge, const ExpressionPtr& action,
                     std::span<const NamedValue> stored_row, ExpressionList& row,
                     bool reads_new_rows);

/// All of the statement but its rows.
[[nodiscard]] MergeStatement MergeStatementOf(const Binding& binding, const ChangedTable& table,
                                              std::span<const MergeBranch> branches);

}  // namespace orrery::binder
