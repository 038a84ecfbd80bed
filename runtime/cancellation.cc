#include "runtime/cancellation.h"

#include "proto/types/error.h"

namespace orrery {

void Cancellation::Check() const {
  if (deadline_ != Clock::time_point::max() && Clock::now() >= deadline_) {
    Fail(ErrorCode::kDeadlineExceeded, "The request passed its deadline.");
  }
  if (cancelled_) {
    Fail(ErrorCode::kCancelled, "The request was cancelled.");
  }
}

}  // namespace orrery
