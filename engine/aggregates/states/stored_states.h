#pragma once

#include <memory>
#include <optional>

#include "engine/aggregates/aggregate.h"

// Aggregates whose parts are no SQL values give their states, as bytea. Those can be stored, merged
// and finished, with the result that the rows would have given.

namespace orrery {

/// Gives the state of `whole`. None unless that is a sum, an average, a variance, a regression, or
/// a distinct count of what 64-bit integers hold.
[[nodiscard]] std::optional<Aggregate> StateOf(const Aggregate& whole);
/// Merges the values of `states`, which `part` gave, into one more.
[[nodiscard]] Aggregate MergeOfStates(const Aggregate& part, ExpressionPtr states);
[[nodiscard]] ExpressionPtr ResultOfState(const Aggregate& whole, ExpressionPtr state);

/// The variance or deviation `whole` of exact numbers, from three plain aggregates.
[[nodiscard]] ExpressionPtr SpreadOfSums(const Aggregate& whole, ExpressionPtr count,
                                         ExpressionPtr sum, ExpressionPtr squares);

[[nodiscard]] bool GivesState(const Aggregate& aggregate);
/// Whether it is the state of a distinct count.
[[nodiscard]] bool GivesSet(const Aggregate& aggregate);
/// Requires: it gives a state.
[[nodiscard]] std::unique_ptr<Accumulator> MakeStateAccumulator(const Aggregate& aggregate,
                                                                MemoryBudget& memory);

}  // namespace orrery
