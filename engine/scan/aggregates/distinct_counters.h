#pragma once

#include <cstddef>
#include <optional>

#include "engine/expression/builders.h"
#include "engine/scan/aggregates/aggregator.h"

namespace orrery::scan {

/// For `count(DISTINCT x)` where `x` has digits, in groups by `groups`. Null for anything else.
/// `array_size` is given if the groups' keys are their slots, and is above them all.
[[nodiscard]] AggregatorPtr TryDistinctCounter(const Extent& extent, const Aggregate& aggregate,
                                               const ExpressionList& groups,
                                               std::optional<std::size_t> array_size);

}  // namespace orrery::scan
