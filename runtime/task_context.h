#pragma once

#include <cstddef>

#include "runtime/cancellation.h"
#include "runtime/memory_budget.h"
#include "runtime/scheduler.h"

namespace orrery {

class RollupPlanning;
class SpillSpace;

/// What every query, load and compaction carries. The parts outlive the task.
struct TaskContext {
  Scheduler& scheduler;
  /// The task's own, so nothing that outlives the task may reserve from it.
  MemoryBudget& memory;
  const Cancellation& cancellation;
  Priority priority = Priority::kForeground;
  /// Where big sorts and aggregations overflow to. Null if they may not.
  SpillSpace* spill = nullptr;
  /// Null if no rollup may serve its queries.
  RollupPlanning* rollups = nullptr;

  [[nodiscard]] std::size_t worker_count() const { return scheduler.thread_count(); }

  /// See `Scheduler::Run`.
  void ParallelFor(std::size_t morsel_count, const MorselTask& task) const {
    scheduler.Run(morsel_count, task, cancellation, priority, &memory);
  }
};

}  // namespace orrery
