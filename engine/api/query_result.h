#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "engine/api/result.h"
#include "engine/bind/statement.h"
#include "engine/write/apply.h"
#include "runtime/task_context.h"
#include "storage/table/snapshot.h"

namespace orrery {

/// Plans a query that was bound to `snapshot`, which the result keeps for as long as it lives.
/// Rows are counted in `progress`.
[[nodiscard]] Result QueryResultOf(Query query, std::shared_ptr<const Snapshot> snapshot,
                                   const TaskContext& task, std::atomic<std::uint64_t>& progress);

[[nodiscard]] Result WriteResult(WriteOutcome outcome);

/// A row for each line of the plan.
[[nodiscard]] Result ExplainResult(ExplainStatement explain, const Snapshot& snapshot,
                                   const TaskContext& task);
[[nodiscard]] Schema ExplainSchema();

}  // namespace orrery
