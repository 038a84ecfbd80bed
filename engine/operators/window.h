#pragma once

#include "engine/operators/operator.h"
#include "engine/plan/logical_plan.h"

namespace orrery {

/// Sorts its input, which may spill. Each partition must fit in memory.
[[nodiscard]] OperatorPtr MakeWindow(OperatorPtr input, WindowNode node,
                                     const TaskContext& context);

}  // namespace orrery
