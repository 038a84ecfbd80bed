#pragma once

#include "runtime/task_context.h"
#include "storage/database.h"
#include "storage/state/database_state.h"

namespace orrery {

/// Reads every file of `state` afresh, and verifies its checksums and references.
[[nodiscard]] CheckReport CheckState(const DatabaseState& state, FileSystem& files,
                                     const TaskContext& context);

}  // namespace orrery
