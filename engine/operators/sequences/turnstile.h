#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <exception>

#include "runtime/mutex.h"

namespace orrery {

/// Lets work through one piece at a time, in the order of its tickets: 0, 1, 2, and so on. A ticket
/// is only given to a running worker, so a wait is as short as the work of those before it.
///
/// Thread safety: safe.
class Turnstile {
 public:
  /// Throws: what `work` throws, which leaves it shut, and what it was broken with.
  template <typename Work>
  void Pass(std::size_t ticket, const Work& work) {
    Await(ticket);
    work();
    const MutexLock lock(mutex_);
    ConditionOf(++next_).NotifyAll();
  }

  /// For when the holder of a ticket will never come.
  void Break(const std::exception_ptr& failure) {
    const MutexLock lock(mutex_);
    failure_ = failure_ ? failure_ : failure;
    std::ranges::for_each(conditions_, &Condition::NotifyAll);
  }

 private:
  Condition& ConditionOf(std::size_t ticket) { return conditions_[ticket % conditions_.size()]; }

  void Await(std::size_t ticket) {
    const MutexLock lock(mutex_);
    while (next_ != ticket && !failure_) {
      ConditionOf(ticket).Wait(mutex_);
    }
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

  Mutex mutex_;
  /// Several, so that a turn wakes only the worker whose it is.
  std::array<Condition, 32> conditions_;
  std::size_t next_ ABSL_GUARDED_BY(mutex_) = 0;
  std::exception_ptr failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery
