#pragma once

#include "engine/plan/relation.h"

namespace orrery::planning {

/// Aggregates inside the star scan if the input is a star, and otherwise over its rows.
[[nodiscard]] OperatorPtr AggregateRelation(Relation input, AggregateNode node,
                                            GroupPruning pruning, const BuildContext& context);

}  // namespace orrery::planning
