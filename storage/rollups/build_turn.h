#pragma once

#include <cstddef>
#include <memory>

#include "runtime/cancellation.h"
#include "runtime/mutex.h"

namespace orrery::rollup_storage {

/// The turn to build and remove pieces, which one request or else the background has.
///
/// Thread safety: safe.
class BuildTurn {
 public:
  void TakeForRequest(const Cancellation& cancellation);
  /// Gives what cancels its work. Null if a request has the turn or waits for it, or after `Close`.
  [[nodiscard]] std::shared_ptr<Cancellation> TryTakeForBackground();
  void End();

  void InterruptBackground();
  /// Interrupts the background, and gives it no more turns.
  void Close();

 private:
  Mutex mutex_;
  Condition ended_;
  bool is_taken_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::size_t waiting_requests_ ABSL_GUARDED_BY(mutex_) = 0;
  std::shared_ptr<Cancellation> step_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Cancellation>();
};

}  // namespace orrery::rollup_storage
