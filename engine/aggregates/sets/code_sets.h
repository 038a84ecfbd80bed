#pragma once

#include <cstdint>

#include "engine/aggregates/accumulators.h"

// count(DISTINCT) in two stages. No statement can name these aggregates: the planner makes them.

namespace orrery {

/// The set of a group's codes, as bytes. Requires: `code` is a bigint, NULL or below `radix`.
[[nodiscard]] Aggregate CodeSetOf(ExpressionPtr code, std::uint32_t radix);

/// How many codes are in any of the group's sets, which have that radix.
[[nodiscard]] Aggregate UnionCountOf(ExpressionPtr set, std::uint32_t radix);

/// Null for any other aggregate.
[[nodiscard]] AccumulatorPtr TryMakeSetAccumulator(const Aggregate& aggregate,
                                                   MemoryBudget& memory);

}  // namespace orrery
