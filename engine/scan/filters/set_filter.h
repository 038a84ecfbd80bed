#pragma once

#include <memory>

#include "engine/scan/filters/filter.h"

namespace orrery::scan {

/// Keeps the rows whose positions are in the set, and all rows of a piece that the axis does not
/// cover. Where a block can reach only a few of the set's spans, it is tested as it is packed.
[[nodiscard]] FilterPtr MakeSetFilter(const Axis& axis, std::shared_ptr<const PositionSet> set);

}  // namespace orrery::scan
