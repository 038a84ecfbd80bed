#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// How the tables and conditions of a subquery recur in a query around it, in any order.
struct SameTables {
  /// None unless both are inner joins of tables, and `whole` has each table and condition of
  /// `part`. It points into `whole`.
  [[nodiscard]] static std::optional<SameTables> Of(PlanPtr& whole, PlanPtr& part,
                                                    ColumnRegistry& columns);

  /// Makes the scans of `whole` give all the columns that `in_whole` reads.
  void ReadMissingColumns() const;

  /// For each column of `part`.
  Substitution in_whole;
  /// What only `whole` has.
  std::vector<const ScanNode*> other_tables;
  Conditions other_conditions;
  std::vector<std::pair<ScanNode*, ScanColumn>> missing_columns;
};

}  // namespace orrery::planning
