#pragma once

#include "engine/plan/relation.h"

namespace orrery::planning {

/// Chooses how to run each step of a rewritten plan. The result gives exactly `output`.
[[nodiscard]] OperatorPtr BuildOperators(PlanPtr plan, const Layout& output,
                                         const BuildContext& context);

}  // namespace orrery::planning
