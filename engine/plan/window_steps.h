#pragma once

#include <optional>
#include <vector>

#include "engine/operators/partition_leaders.h"
#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// The lowest limit that the conditions put on a call of the window, as `rank <= 10` does.
[[nodiscard]] std::optional<RankLimit> RankLimitOf(const Conditions& conditions,
                                                   const WindowNode& window);

/// `top`, and the windows that can share its sort, which are taken off the top of its `input`.
[[nodiscard]] std::vector<WindowNode> WindowsOfOneSort(WindowNode top, PlanPtr& input);

}  // namespace orrery::planning
