#pragma once

#include <cstddef>

#include "engine/scan/groups/group_key.h"

namespace orrery::scan {

// These compute a digit once for each position of an axis, into a table of the narrowest type.
// They throw what the expressions throw: see `TryFold`.

[[nodiscard]] GroupKeyPtr FoldColumnKey(const Axis& axis, const ExpressionList& expressions,
                                        MemoryBudget& memory);

/// Requires: the axis of a table that is joined to `extent` and decides the expressions.
[[nodiscard]] GroupKeyPtr FoldTableKey(const Axis& axis, const Extent& extent,
                                       const ExpressionList& expressions);

}  // namespace orrery::scan
