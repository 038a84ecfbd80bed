#pragma once

#include "engine/plan/join_order.h"

namespace orrery::planning {

/// Moves into a star, as a dimension, each subquery that gives at most one row for a code of that
/// star, or that only tests for one. The star's `subqueries` fill these dimensions.
void JoinThroughArrays(JoinGraph& graph, const ColumnSet& needed, const SubplanBuilder& build,
                       Estimator& estimator, const BuildContext& context);

}  // namespace orrery::planning
