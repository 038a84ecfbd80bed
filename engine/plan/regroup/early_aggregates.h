#pragma once

#include <optional>
#include <vector>

#include "engine/plan/regroup/shapes.h"
#include "engine/plan/regroup/two_stages.h"

// What the rules share that aggregate one side of a join first.

namespace orrery::planning {

/// Splits the aggregates for a first stage over the columns `early`, if none could then fail on a
/// row that the join will drop.
[[nodiscard]] std::optional<TwoStages> StagesAroundJoin(const AggregateNode& node,
                                                        const ColumnSet& early,
                                                        const ColumnSet& others,
                                                        ColumnRegistry& columns);

/// Readies the stages for a left join with the columns `early` on its right, if that can be done.
[[nodiscard]] bool AllowForUnmatchedRows(TwoStages& stages, const ColumnSet& early);

/// Takes from `joins` the input with the largest table, and the tables that it reaches by keys.
[[nodiscard]] std::vector<PlanPtr*> TakeLargestStar(InnerJoins& joins, ColumnSet& columns);

}  // namespace orrery::planning
