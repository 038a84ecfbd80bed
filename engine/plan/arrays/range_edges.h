#pragma once

#include <vector>

#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// A comparison `value op bound`, where the bound reads the rows of a list, such as one of days.
struct RangeBound {
  CompareOp op{};
  ExpressionPtr bound;
};

/// The bounds of all rows of `list` cut the values into stretches. Returns one value for each
/// stretch, for which every such comparison comes out as for `value` itself, and joins to `rows`
/// what that needs. Requires: `value` reads `rows`, and is held in 64-bit integers.
[[nodiscard]] ExpressionPtr RoundToEdges(PlanPtr& rows, const ExpressionPtr& value,
                                         const Plan& list, const std::vector<RangeBound>& bounds,
                                         ColumnRegistry& columns);

}  // namespace orrery::planning
