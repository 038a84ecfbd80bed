#pragma once

#include "engine/scan/aggregates/aggregator.h"

namespace orrery::scan {

/// For `count`, for `sum` and `avg` of exact numbers, and for `min` and `max` of a type held in
/// 64-bit integers. Null for any other aggregate.
[[nodiscard]] AggregatorPtr TryPlainAggregator(const Extent& extent, const Aggregate& aggregate);

}  // namespace orrery::scan
