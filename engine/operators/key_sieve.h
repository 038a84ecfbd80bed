#pragma once

#include <memory>
#include <vector>

#include "engine/execution/key_set.h"
#include "engine/expression/expression.h"

namespace orrery {

/// Tests of `columns` that every row of `keys` without a NULL passes, and that NULL and most other
/// values fail. They can skip blocks, and never fail themselves. `all` is the set of the keys, or
/// null if it is yet to be made.
///
/// Requires: each column has its key's physical type and scale, which `KeyWords` takes. The
/// context's budget outlives the tests.
[[nodiscard]] std::vector<ExpressionPtr> SievesFor(const std::vector<ExpressionPtr>& columns,
                                                   const Batch& keys,
                                                   std::shared_ptr<const KeySet> all,
                                                   const TaskContext& context);

}  // namespace orrery
