#pragma once

#include <atomic>
#include <chrono>

namespace orrery {

/// Tells a request's work to stop, on demand or at a deadline.
///
/// Thread safety: safe.
class Cancellation {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Cancellation(Clock::time_point deadline = Clock::time_point::max())
      : deadline_(deadline) {}

  void Cancel() { cancelled_ = true; }

  /// Long loops call this every few milliseconds. Throws: kCancelled or kDeadlineExceeded.
  void Check() const;

 private:
  const Clock::time_point deadline_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace orrery
