#pragma once

#include <optional>
#include <vector>

#include "engine/logical/column_set.h"
#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// How a join's conditions find at most one row of a table.
struct KeyJoin {
  /// The columns that equal the table's primary key, in its order.
  Layout key;
  /// For a range join to all versions, the time at which the table is read.
  ExpressionPtr time;
  /// Whether the range leaves out a time of infinity, which an as-of join would match.
  bool finite_time_only = false;
  /// The conditions that this stands for.
  Conditions used;
};

/// Looks among `conditions` for equalities of the whole primary key with `key_columns`, and for a
/// time that reads only `time_columns`.
[[nodiscard]] std::optional<KeyJoin> FindKeyJoin(const ScanNode& scan, const Conditions& conditions,
                                                 const ColumnSet& key_columns,
                                                 const ColumnSet& time_columns);

/// True only if no two rows of the plan agree in all the `fixed` columns.
[[nodiscard]] bool IsUniqueIn(const Plan& plan, const ColumnSet& fixed);

/// True only if no row with the columns `outer` can meet `conditions` with two rows of `plan`.
[[nodiscard]] bool MatchesAtMostOnce(const Plan& plan, const Conditions& conditions,
                                     const ColumnSet& outer);

/// The scan that is all of `plan`, but for a filter, or null.
[[nodiscard]] const ScanNode* ScanUnderFilter(const Plan& plan);

/// The columns by which each segment of a table is sorted.
[[nodiscard]] std::vector<std::size_t> StoredOrder(const Table& table);

/// The position in its table's definition of one of the scan's columns.
[[nodiscard]] std::optional<std::size_t> TableColumnOf(const ScanNode& scan, ColumnId id);

}  // namespace orrery::planning
