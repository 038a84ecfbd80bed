#pragma once

#include <memory>

#include "engine/scan/aggregates/measure.h"

// The measures that read a frame's columns, and no other measure.

namespace orrery::scan {

/// Takes any expression, through the general evaluator.
[[nodiscard]] std::unique_ptr<Measure> MakeEvaluatedMeasure(const ExpressionPtr& expression);

/// Null unless it is a column of integers in the extent's own blocks.
[[nodiscard]] std::unique_ptr<Measure> TryStoredMeasure(const Extent& extent,
                                                        const Expression& expression);

/// Null unless a joined row or a code decides it, folding is worth it, and all values fit 32 bits.
[[nodiscard]] std::unique_ptr<Measure> TryFoldedMeasure(const Extent& extent,
                                                        const ExpressionPtr& expression);

}  // namespace orrery::scan
