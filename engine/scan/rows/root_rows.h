#pragma once

#include <memory>

#include "engine/scan/filters/position_set.h"
#include "engine/scan/rows/star.h"

namespace orrery::scan {

/// The only rows of a resident first table that the query can want: those of the keys that its
/// filters name, and the latest versions. Null if it may want any.
[[nodiscard]] std::shared_ptr<const PositionSet> RootRows(const Star& star);

}  // namespace orrery::scan
