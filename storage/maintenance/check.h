#pragma once

#include "runtime/task_context.h"
#include "storage/database.h"
#include "storage/state/database_state.h"

namespace orrery {

inline constexpr char kRemedyForALog[] =
    " Or, before this server stops, run `orrery compact`, which writes the file anew from memory. "
    "A replica fetches it again by itself.";

/// Reads every file of `state` afresh, and verifies its checksums and references. What it finds
/// holds for the files in use too.
[[nodiscard]] CheckReport CheckState(const DatabaseState& state, FileSystem& files,
                                     const TaskContext& context);

/// The same for the files that are no segments, which memory has all of. Returns the problems.
std::vector<std::string> MarkDamagedLogs(const DatabaseState& state,
                                         const Cancellation& cancellation);

}  // namespace orrery
