#pragma once

#include <vector>

#include "engine/expression/expression.h"
#include "proto/types/column.h"
#include "runtime/task_context.h"

namespace orrery {

/// Tests of `column` that every one of `keys` but NULL passes, and that NULL and most other values
/// fail. They can skip blocks, and never fail themselves. None for a type that has no such tests.
///
/// Requires: one physical type and scale. The context's budget outlives the tests.
[[nodiscard]] std::vector<ExpressionPtr> SieveFor(const ExpressionPtr& column, const Column& keys,
                                                  const TaskContext& context);

}  // namespace orrery
