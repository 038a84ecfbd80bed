#include "storage/rollups/build_turn.h"

#include <absl/cleanup/cleanup.h>

namespace orrery::rollup_storage {

void BuildTurn::TakeForRequest(const Cancellation& cancellation) {
  const WaitScope waiting(cancellation);
  const MutexLock lock(mutex_);
  ++waiting_requests_;
  const absl::Cleanup leave = [&] {
    mutex_.AssertHeld();
    --waiting_requests_;
  };
  while (is_taken_) {
    cancellation.Check();
    ended_.WaitFor(mutex_, Cancellation::kCheckInterval);
  }
  is_taken_ = true;
}

std::shared_ptr<Cancellation> BuildTurn::TryTakeForBackground() {
  const MutexLock lock(mutex_);
  if (is_taken_ || is_closed_ || waiting_requests_ > 0) {
    return nullptr;
  }
  is_taken_ = true;
  return step_ = std::make_shared<Cancellation>();
}

void BuildTurn::End() {
  const MutexLock lock(mutex_);
  is_taken_ = false;
  ended_.NotifyAll();
}

void BuildTurn::InterruptBackground() {
  const MutexLock lock(mutex_);
  step_->Cancel();
}

void BuildTurn::Close() {
  const MutexLock lock(mutex_);
  is_closed_ = true;
  step_->Cancel();
}

}  // namespace orrery::rollup_storage
