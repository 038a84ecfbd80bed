#pragma once

#include "engine/expression/expression.h"

// Turns `f(x) < constant`, where `f` never falls, into a test of the bare `x`, which block
// statistics can answer. `extract(year FROM d) = 2018` becomes a range of dates. The bounds are
// found by bisection with `f` itself, so no function needs an inverse.

namespace orrery {

/// Solves a comparison for `unknown`, which lies within its left side. The result reads `unknown`
/// once. A comparison that cannot be solved is returned as it is.
[[nodiscard]] ExpressionPtr SolveFor(const ExpressionPtr& comparison, const ExpressionPtr& unknown);

/// The same for the column at the bottom of the left side. An equality may become two bounds.
[[nodiscard]] ExpressionPtr SolveForColumn(const ExpressionPtr& comparison);

}  // namespace orrery
