#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace orrery {

/// Hears when a request stops working in order to wait, and when it goes on. See `WaitScope`.
///
/// Thread safety: safe. Waits may nest and overlap.
class WaitObserver {
 public:
  virtual ~WaitObserver() = default;
  virtual void BeginWait() noexcept = 0;
  /// Never blocks, since the request may now hold what others wait for.
  virtual void EndWait() noexcept = 0;
};

/// Tells a request's work to stop, on demand or at a deadline.
///
/// Thread safety: safe.
class Cancellation {
 public:
  using Clock = std::chrono::steady_clock;

  /// How often code that waits calls `Check`.
  static constexpr std::chrono::milliseconds kCheckInterval{25};

  explicit Cancellation(Clock::time_point deadline = Clock::time_point::max())
      : deadline_(deadline) {}

  /// Only ever brings it nearer. For the request's own thread.
  void LimitDeadline(Clock::time_point latest) { deadline_ = std::min(deadline(), latest); }
  /// For a request that the client takes up again, as it does a cursor. For its own thread.
  void ReplaceDeadline(Clock::time_point deadline) { deadline_ = deadline; }
  void Cancel() { cancelled_ = true; }
  [[nodiscard]] bool is_cancelled() const { return cancelled_; }

  /// Long loops call this every few milliseconds. Throws: kCancelled or kDeadlineExceeded.
  void Check() const;

  /// `Clock::time_point::max()` if there is none.
  [[nodiscard]] Clock::time_point deadline() const { return deadline_; }

  /// `observer` may be null, and outlives the waits that begin while it is set.
  void ObserveWaits(WaitObserver* observer) { wait_observer_ = observer; }

 private:
  friend class WaitScope;

  std::atomic<Clock::time_point> deadline_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<WaitObserver*> wait_observer_ = nullptr;
};

/// Says that the request is waiting, as for a lock, and not working. For the length of the scope it
/// takes no running slot, and `system.queries` shows it as waiting. The code that waits still calls
/// `Check` every few milliseconds. Neither end of the scope blocks, so a mutex may be held.
class WaitScope {
 public:
  explicit WaitScope(const Cancellation& cancellation);
  WaitScope(const WaitScope&) = delete;
  WaitScope& operator=(const WaitScope&) = delete;
  ~WaitScope();

 private:
  WaitObserver* const observer_;
};

}  // namespace orrery
