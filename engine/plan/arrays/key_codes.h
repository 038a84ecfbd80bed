#pragma once

#include <memory>
#include <vector>

#include "engine/logical/logical_plan.h"
#include "runtime/task_context.h"

namespace orrery::planning {

/// Where a join compares texts of one dictionary, has it compare their codes. The groups and unions
/// of those texts take the codes too, and only what still needs a text looks it up. The plan then
/// scans the tables that this returns, which must outlive it.
[[nodiscard]] std::vector<std::shared_ptr<const Table>> ReadKeysAsCodes(Query& query,
                                                                        const TaskContext& context);

}  // namespace orrery::planning
