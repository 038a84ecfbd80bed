#pragma once

#include <cstdint>
#include <memory>

#include "engine/scan/aggregates/measure.h"

namespace orrery::scan {

/// `CASE WHEN parts[0] THEN parts[1] ELSE otherwise END`, with the condition run as a filter. It
/// adds to `shared`, which must own the result.
[[nodiscard]] std::unique_ptr<Measure> MakeChosenMeasure(const Extent& extent,
                                                         const ExpressionList& parts,
                                                         std::int64_t otherwise,
                                                         MeasureSet& shared);

}  // namespace orrery::scan
