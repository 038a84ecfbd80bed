#pragma once

#include "engine/scan/filters/filter.h"

namespace orrery::scan {

struct KeyFilter {
  FilterPtr filter;
  /// A guess.
  double passing_share = 1;
};

/// For a condition that tests columns against the keys of a join or subquery. The filter is null
/// for any other, and for one that is better folded. It cannot fail.
[[nodiscard]] KeyFilter MakeKeyFilter(const Extent& extent, const Condition& condition);

}  // namespace orrery::scan
