#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <thread>
#include <unordered_map>

#include "runtime/mutex.h"
#include "runtime/periodic_task.h"

namespace orrery {

/// Lends a thread to each socket for only as long as it has work. The thread that learns of the
/// work does it, so that an answer costs no hand-over, and another takes its place in waiting. So
/// the limit on connections is also that on threads.
///
/// Thread safety: safe.
class Reactor {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds kTimeToSpeak{10};

  enum class Need { kInput, kRoomForOutput, kNothingMore };
  struct Wait {
    Need need = Need::kInput;
    Clock::time_point deadline = Clock::time_point::max();
  };
  enum class Ending { kDone, kServerStops };

  /// Owns a socket. It gets one call at a time.
  class Handler {
   public:
    virtual ~Handler() = default;
    /// The socket may be ready. This may take as long as it likes.
    virtual Wait Serve() noexcept = 0;
    /// The deadline has passed. This must be quick.
    virtual Wait Expire() noexcept = 0;
    /// The socket is no longer watched, and the handler is about to be destroyed.
    virtual void End(Ending ending) noexcept = 0;
  };

  /// Throws: kUnavailable.
  Reactor();
  Reactor(const Reactor&) = delete;
  Reactor& operator=(const Reactor&) = delete;
  /// Waits for the handlers that are at work, and ends them all.
  ~Reactor();

  /// The handler first needs input, within `kTimeToSpeak`.
  void Add(int socket, std::unique_ptr<Handler> handler);

 private:
  struct Entry {
    int socket;
    std::unique_ptr<Handler> handler;
    Clock::time_point deadline;
    bool is_busy = false;
  };
  using Threads = std::list<std::jthread>;

  void StartThread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Work(Threads::iterator self);
  /// Makes one call of an entry's handler, without the mutex, unless another thread is making one.
  void Call(std::uint64_t id, Wait (Handler::*step)() noexcept)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Sweep();

  const int epoll_;
  const int stop_signal_;
  Mutex mutex_;
  std::unordered_map<std::uint64_t, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  Threads threads_ ABSL_GUARDED_BY(mutex_);
  Threads ended_threads_ ABSL_GUARDED_BY(mutex_);
  std::size_t waiting_threads_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_stopping_ ABSL_GUARDED_BY(mutex_) = false;
  Condition thread_ended_;
  std::unique_ptr<PeriodicTask> sweeper_;
};

}  // namespace orrery
