#pragma once

#include <functional>
#include <vector>

#include "engine/execution/operator.h"

// How operators run again for each round of a recursive query. Those without state, and a join that
// keeps its held side, are just opened again. These serve the others.

namespace orrery {

/// `input` if it repeats. Otherwise its rows, computed once and given in every round.
[[nodiscard]] OperatorPtr MakeRepeating(OperatorPtr input, const TaskContext& context);

/// What `make` makes of the inputs. If one of them repeats, it is made anew for each round.
[[nodiscard]] OperatorPtr MakeForEachRound(
    std::vector<OperatorPtr> inputs, const TaskContext& context,
    std::function<OperatorPtr(std::vector<OperatorPtr>)> make);
[[nodiscard]] OperatorPtr MakeForEachRound(OperatorPtr input, const TaskContext& context,
                                           std::function<OperatorPtr(OperatorPtr)> make);

}  // namespace orrery
