#pragma once

#include <functional>

#include "engine/plan/estimator.h"
#include "engine/plan/join_graph.h"
#include "engine/plan/relation.h"

namespace orrery::planning {

using SubplanBuilder = std::function<OperatorPtr(PlanPtr, const ColumnSet& needed)>;

/// Joins what the stars have left apart, always taking next the join with the smallest result.
[[nodiscard]] Relation JoinInOrder(JoinGraph graph, const ColumnSet& needed,
                                   const SubplanBuilder& build, Estimator& estimator,
                                   const BuildContext& context);

}  // namespace orrery::planning
