#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <functional>

#include "engine/expression/expression.h"

namespace orrery {

/// Microseconds that divide each of a zone's offsets, and the time of each change, over the years
/// that the caller has in view.
using ZoneStep = std::function<std::int64_t(absl::TimeZone)>;

/// As `Resolution`, for values within those years. So a day in New York is made of hours, and not
/// of seconds.
[[nodiscard]] std::int64_t ZonedResolution(const Expression& expression, ColumnId column,
                                           const ZoneStep& zone_step);

}  // namespace orrery
