#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/execution/operator.h"
#include "engine/logical/logical_plan.h"

namespace orrery {

/// An order of rows that suits all the windows. There is always one for a single window.
[[nodiscard]] std::optional<std::vector<SortKey>> SharedSortKeys(
    std::span<const WindowNode> windows);

/// Sorts its input once, which may spill, and gives it with the calls of each window in turn.
/// Requires: the windows have `SharedSortKeys`, and read only the input.
[[nodiscard]] OperatorPtr MakeWindow(OperatorPtr input, std::vector<WindowNode> windows,
                                     const TaskContext& context);

}  // namespace orrery
