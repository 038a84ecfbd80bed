#pragma once

#include <cstdint>

#include "engine/execution/operator.h"
#include "engine/logical/logical_plan.h"

namespace orrery {

/// Only the rows for which the window call `call` gives at most `count` are needed.
struct RankLimit {
  ColumnId call{};
  std::uint64_t count = 0;
};

/// The input of a window, without most of the rows that miss the limit. Those that are left still
/// miss it, and the others get the results that they would have got. It is `input` itself where
/// that cannot be promised, or is not worth the work.
[[nodiscard]] OperatorPtr KeepPartitionLeaders(OperatorPtr input, const WindowNode& window,
                                               RankLimit limit, const ColumnRegistry& columns,
                                               const TaskContext& context);

}  // namespace orrery
