#pragma once

#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// With fewer, grouping twice costs more than it spares the steps between.
inline constexpr double kMinRowsPerGroup = 4;

/// A guess at how many rows of the plan agree in the `keys`. Requires: `IsOfTables(plan)`.
[[nodiscard]] double RowsPerGroup(const Plan& plan, const ColumnSet& keys);

}  // namespace orrery::planning
