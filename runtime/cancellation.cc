#include "runtime/cancellation.h"

#include "proto/types/error.h"

namespace orrery {

void Cancellation::Check() const {
  if (deadline() != Clock::time_point::max() && Clock::now() >= deadline()) {
    Fail(ErrorCode::kDeadlineExceeded, "The request passed its deadline.");
  }
  if (cancelled_) {
    Fail(ErrorCode::kCancelled, "The request was cancelled.");
  }
}

WaitScope::WaitScope(const Cancellation& cancellation) : observer_(cancellation.wait_observer_) {
  if (observer_ != nullptr) {
    observer_->BeginWait();
  }
}

WaitScope::~WaitScope() {
  if (observer_ != nullptr) {
    observer_->EndWait();
  }
}

}  // namespace orrery
