#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <vector>

#include "engine/bind/bind_expression.h"
#include "engine/bind/bind_from.h"

namespace orrery::binder {

/// A table, or the `_history` or `_current` of one.
[[nodiscard]] FromRows BindTarget(Binding& binding, const ast::Target& target);
/// Refuses `_current`, where it is unclear what would go.
void CheckCanDelete(const BindContext& context, const ast::Target& target);

/// For each visible column, the value that SET gives it, or null.
[[nodiscard]] ExpressionList BindAssignments(const Clause& clause, const TableDefinition& table,
                                             std::span<const ast::Assignment> assignments,
                                             std::span<const NamedValue> old_row);

/// The scan of the rows that a statement may update or delete.
class ChangedTable {
 public:
  /// Requires: the plan of `target` is a scan.
  ChangedTable(Binding& binding, FromRows& target);

  [[nodiscard]] const Table& table() const { return *scan_.table; }
  [[nodiscard]] const TableDefinition& definition() const { return scan_.table->definition(); }
  [[nodiscard]] ExpressionPtr row_id() const { return binding_.Read(row_id_); }
  /// The table's visible columns, and then any that `_history` adds.
  [[nodiscard]] const std::vector<NamedValue>& old_row() const { return old_row_; }
  [[nodiscard]] ExpressionList old_key() const;
  /// After a left join to it: whether there is no stored row.
  [[nodiscard]] ExpressionPtr is_missing() const;
  /// Whether the rows are versions of any time, and do not stand for their keys.
  [[nodiscard]] bool has_single_versions() const { return scan_.versions == Versions::kAll; }
  [[nodiscard]] bool adds_versions() const {
    return definition().time_key && !has_single_versions();
  }

  /// These go by the columns that the statement has named so far.
  /// A condition on the time key of a table that is named plainly chooses among all versions.
  void IncludeAllVersionsIfDated(const ast::Target& target);
  /// A condition on no more than the key also finds a key that has yet to take effect.
  void IncludeFutureKeys();

  /// For UPDATE or DELETE, once it is known which versions are meant.
  void RequirePrivilege(Privilege privilege, std::size_t position) const;

  /// The whole row as SET leaves it. Adds the columns that it names to `assigned`.
  [[nodiscard]] ExpressionList BindUpdatedRow(const Scope& scope,
                                              std::span<const ast::Assignment> assignments,
                                              std::vector<std::size_t>& assigned) const;

 private:
  [[nodiscard]] std::set<std::size_t> ColumnsNamed() const;
  void CheckVersionAssignment(const ast::Name& name) const;

  Binding& binding_;
  ScanNode& scan_;
  std::vector<NamedValue> old_row_;
  ColumnId row_id_;
};

}  // namespace orrery::binder
