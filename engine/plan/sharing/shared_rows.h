#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/execution/operator.h"

namespace orrery::planning {

/// The result of a plan that a query uses several times. It is computed when a use first asks for
/// it, and held, on disk if need be, until the query ends.
class SharedRows;

[[nodiscard]] std::shared_ptr<SharedRows> MakeSharedRows(OperatorPtr source, std::size_t number,
                                                         const TaskContext& context);

/// The share of the plan's work that is left under these tests of `Operator::Narrow`.
using NarrowedShare = std::function<double(const std::vector<ExpressionPtr>& tests)>;

/// One use, which reads the columns `in_source` of the shared rows. It runs `own`, which gives the
/// same rows, if joins narrow it so far that this is cheaper, or if the shared rows cannot be had.
[[nodiscard]] OperatorPtr MakeSharedUse(std::shared_ptr<SharedRows> rows, const Layout& in_source,
                                        OperatorPtr own, NarrowedShare share);

}  // namespace orrery::planning
