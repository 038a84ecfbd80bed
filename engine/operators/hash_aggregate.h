#pragma once

#include "engine/operators/operator.h"
#include "engine/plan/logical_plan.h"

namespace orrery {

/// Groups any input by any expressions.
[[nodiscard]] OperatorPtr MakeHashAggregate(OperatorPtr input, AggregateNode node,
                                            const TaskContext& context);

}  // namespace orrery
