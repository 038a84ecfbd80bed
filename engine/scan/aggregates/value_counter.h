#pragma once

#include <cstddef>

#include "engine/scan/aggregates/aggregator.h"

namespace orrery::scan {

/// For `count(DISTINCT ...)` of any values, by hashing. Null for anything else.
/// Requires: the groups' keys are their slots, and are below `slot_count`.
[[nodiscard]] AggregatorPtr TryValueCounter(const Extent& extent, const Aggregate& aggregate,
                                            std::size_t slot_count);

}  // namespace orrery::scan
