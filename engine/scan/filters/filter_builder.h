#pragma once

#include <vector>

#include "engine/scan/filters/filter.h"

namespace orrery::scan {

struct Filters {
  /// These cannot fail, so they may run in any order.
  std::vector<FilterPtr> movable;
  /// These run afterwards, in the order that they were written.
  std::vector<FilterPtr> fixed;
};

/// Folds what is worth folding, and drops from `extent` the pieces in which no row can pass.
[[nodiscard]] Filters BuildFilters(Extent& extent, const std::vector<Condition>& conditions);

}  // namespace orrery::scan
