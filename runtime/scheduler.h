#pragma once

#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

#include "runtime/cancellation.h"
#include "runtime/mutex.h"

namespace orrery {

class MemoryBudget;

enum class Priority {
  kForeground,
  kBackground,  ///< Gets a small share of the workers while there is foreground work.
};

/// `worker` is below the scheduler's thread count, and no two running morsels of one job share it.
using MorselTask = std::function<void(std::size_t morsel, std::size_t worker)>;

/// Interleaves the morsels of all queries, loads and compactions on one set of threads. The job
/// that has had the least time goes next, so a short query is not stuck behind a long one. While a
/// job is alone, its caller works in the place of one thread, which spares it two hand-overs.
///
/// Thread safety: safe.
class Scheduler {
 public:
  explicit Scheduler(std::size_t thread_count);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Requires: no job is running.
  ~Scheduler();

  [[nodiscard]] std::size_t thread_count() const { return threads_.size(); }

  /// Runs morsels `0` to `morsel_count - 1`, started in that order, and waits for them. A morsel
  /// should take a few milliseconds, and must never wait on a client. A job of one morsel, or one
  /// started from within a morsel, runs on the calling thread as worker 0.
  ///
  /// Throws: the first exception of a morsel or of `cancellation`, once running morsels have ended.
  void Run(std::size_t morsel_count, const MorselTask& task, const Cancellation& cancellation,
           Priority priority, MemoryBudget* memory = nullptr);

 private:
  struct Job;

  void Work();
  /// Unlocks the mutex meanwhile. Requires: the job has a morsel to start, and a worker is free.
  void RunMorsel(Job& job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  Condition work_arrived_;
  std::vector<Job*> jobs_ ABSL_GUARDED_BY(mutex_);  ///< Those with morsels to start.
  /// The numbers that no running morsel has.
  std::vector<std::size_t> free_workers_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace orrery
