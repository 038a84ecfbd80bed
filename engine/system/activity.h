#pragma once

#include <absl/time/time.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "engine/system/session.h"
#include "runtime/cancellation.h"
#include "runtime/mutex.h"
#include "runtime/server_memory.h"

namespace orrery {

enum class ActivityState { kQueued, kRunning, kWaitingForClient, kWaiting };

class ActivityList;

/// One request in progress: a row of `system.queries` for as long as it lives.
///
/// Thread safety: safe.
class Activity {
 public:
  /// `kind` is the name of the RPC, and must outlive the activity.
  Activity(ActivityList& list, Session session, std::string_view kind,
           Cancellation::Clock::time_point deadline = Cancellation::Clock::time_point::max());
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] const Caller& caller() const { return session_.caller; }
  [[nodiscard]] std::int32_t process_id() const { return session_.process_id; }
  /// For the request's own thread.
  [[nodiscard]] Session& session() { return session_; }
  [[nodiscard]] std::string_view kind() const { return kind_; }
  [[nodiscard]] absl::Time started() const { return started_; }
  [[nodiscard]] Cancellation& cancellation() { return cancellation_; }
  /// The request's budgets. Only what it does in order to write may use the writers' reserve.
  [[nodiscard]] MemoryBudget& reading_memory() { return reading_memory_; }
  [[nodiscard]] MemoryBudget& writing_memory() { return writing_memory_; }

  /// The SQL, or the tables of a load. Only its start is kept.
  void SetText(std::string_view text);
  [[nodiscard]] std::string text() const;

  std::atomic<ActivityState> state = ActivityState::kQueued;
  /// It is a load, or a statement that writes.
  std::atomic<bool> writes = false;
  /// Rows returned, received or changed so far.
  std::atomic<std::uint64_t> rows = 0;

 private:
  ActivityList& list_;
  Session session_;
  const std::string_view kind_;
  const absl::Time started_;
  Cancellation cancellation_;
  MemoryBudget reading_memory_;
  MemoryBudget writing_memory_;
  std::uint64_t id_ = 0;
  mutable Mutex text_mutex_;
  std::string text_ ABSL_GUARDED_BY(text_mutex_);
};

/// Thread safety: safe.
class ActivityList {
 public:
  explicit ActivityList(ServerMemory& memory) : memory_(memory) {}

  /// Visits, oldest first, those that `caller` oversees.
  void ForEach(const Caller& caller, const std::function<void(const Activity&)>& visit) const;
  [[nodiscard]] bool AnyWrites() const;
  /// Throws: kNotFound, also if `caller` does not oversee it.
  void Cancel(std::uint64_t id, const Caller& caller);

 private:
  friend class Activity;

  ServerMemory& memory_;
  mutable Mutex mutex_;
  std::uint64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::uint64_t, Activity*> activities_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery
