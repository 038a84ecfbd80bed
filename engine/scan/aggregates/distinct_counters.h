#pragma once

#include "engine/expression/builders.h"
#include "engine/scan/aggregates/aggregator.h"

namespace orrery::scan {

/// For `count(DISTINCT x)` where `x` has digits, in groups by `groups`. Null for anything else.
[[nodiscard]] AggregatorPtr TryDistinctCounter(const Extent& extent, const Aggregate& aggregate,
                                               const ExpressionList& groups);

}  // namespace orrery::scan
