#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "engine/write/bind_context_source.h"
#include "engine/write/load.h"
#include "runtime/task_context.h"
#include "storage/database.h"

namespace orrery {

/// Checks the request, runs its statements and its deletes, and opens its tables for writing. The
/// load counts the rows that it takes in `progress`.
[[nodiscard]] std::unique_ptr<Load> BeginLoadTransaction(Database& database,
                                                         const LoadRequest& request,
                                                         const BindContextSource& contexts,
                                                         const TaskContext& task,
                                                         std::atomic<std::uint64_t>& progress);

}  // namespace orrery
