#pragma once

#include "engine/scan/filters/filter.h"

namespace orrery::scan {

/// Compares two measures, as in `shipped - ordered > 30`. Null unless the condition is a comparison
/// of integers, dates or times that are stored or folded, or of sums and products of those. It can
/// fail only as the condition can, and only on rows that are left.
[[nodiscard]] FilterPtr TryComparisonFilter(const Extent& extent, const ExpressionPtr& condition);

}  // namespace orrery::scan
