#include "server/admission/admission.h"

#include <absl/cleanup/cleanup.h>

#include <chrono>

#include "proto/types/error.h"

namespace orrery {
namespace {

constexpr std::chrono::milliseconds kCancellationCheckInterval(25);

}  // namespace

void Admission::Enter(const Cancellation& cancellation) {
  std::unique_lock lock(mutex_);
  if (queue_.empty() && running_ < max_running_) {
    ++running_;
    return;
  }
  if (queue_.size() >= max_queued_) {
    Fail(ErrorCode::kResourceExhausted,
         "The server is busy: {} requests are running and {} are waiting. Try again later, or "
         "raise --max-running or --max-queued.",
         running_, queue_.size());
  }
  const auto place = queue_.emplace(queue_.end());
  const absl::Cleanup leave_queue = [&] {
    queue_.erase(place);
    WakeFirst();
  };
  while (place != queue_.begin() || running_ >= max_running_) {
    place->wait_for(lock, kCancellationCheckInterval);
    cancellation.Check();
  }
  ++running_;
}

void Admission::Leave() {
  const std::scoped_lock lock(mutex_);
  --running_;
  WakeFirst();
}

void Admission::Reenter() {
  const std::scoped_lock lock(mutex_);
  ++running_;
}

std::size_t Admission::running() const {
  const std::scoped_lock lock(mutex_);
  return running_;
}

std::size_t Admission::queued() const {
  const std::scoped_lock lock(mutex_);
  return queue_.size();
}

void Admission::WakeFirst() {
  if (!queue_.empty() && running_ < max_running_) {
    queue_.front().notify_one();
  }
}

}  // namespace orrery
