#include "server/admission/request.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "proto/types/error.h"
#include "server/admission/statement_memory.h"

namespace orrery {
namespace {

constexpr std::chrono::seconds kTimeToDisconnect(2);

/// Small requests are not counted, so that `system.queries` can be read while the budget is full.
std::size_t Counted(std::size_t bytes) {
  constexpr std::size_t kUncountedBytes = std::size_t{256} << 10;
  return bytes > kUncountedBytes ? bytes : 0;
}

}  // namespace

Request::Request(Peer& peer, Activity& activity, Admission& admission, Parking& parking,
                 MemoryBudget& memory)
    : peer_(peer),
      activity_(activity),
      admission_(admission),
      parking_(parking),
      message_memory_(memory, "The request's message"),
      statement_memory_(memory, "Parsing so long a statement") {
  activity.cancellation().ObserveWaits(this);
}

Request::~Request() {
  activity_.cancellation().ObserveWaits(nullptr);
  const MutexLock lock(mutex_);
  if (admitted_ && wait_count_ == 0) {
    admission_.Leave();
  }
}

void Request::Admit(std::string_view text) {
  activity_.SetText(text);
  statement_memory_.Resize(Counted(text.size()));
  admission_.Enter(activity_.cancellation());
  {
    const MutexLock lock(mutex_);
    admitted_ = true;
  }
  activity_.state = ActivityState::kRunning;
  parking_.AwaitRoom(activity_.cancellation());
  HoldStatement(text);
}

void Request::HoldMessage(std::size_t bytes) { message_memory_.Resize(Counted(bytes)); }

void Request::HoldStatement(std::string_view sql) {
  statement_memory_.Resize(Counted(StatementMemoryBytes(sql)));
}

void Request::BeginWait() noexcept {
  const MutexLock lock(mutex_);
  if (wait_count_++ == 0) {
    activity_.state = ActivityState::kWaiting;
    if (admitted_) {
      admission_.Leave();
    }
  }
}

void Request::EndWait() noexcept {
  const MutexLock lock(mutex_);
  if (--wait_count_ == 0) {
    activity_.state = admitted_ ? ActivityState::kRunning : ActivityState::kQueued;
    if (admitted_) {
      admission_.Reenter();
    }
  }
}

void Request::Suspend() {
  BeginWait();
  waiting_since_ = Clock::now();
  activity_.state = ActivityState::kWaitingForClient;
}

bool Request::AwaitClient(const std::function<bool()>& transfer) {
  Suspend();
  const absl::Cleanup resume = [&] { Resume(); };
  const bool transferred = transfer();
  if (!transferred && (peer_.WasCutOff() || peer_.HasGone())) {
    activity_.cancellation().Cancel();
    activity_.cancellation().Check();
  }
  return transferred;
}

void Request::Watch(std::chrono::seconds stall_timeout) {
  Cancellation& cancellation = activity_.cancellation();
  const Clock::time_point now = Clock::now();
  const bool is_waiting = activity_.state == ActivityState::kWaitingForClient;
  const auto overdue = std::chrono::floor<std::chrono::seconds>(now - waiting_since_.load()) -
                       std::min(stall_timeout, longest_stall_.load());
  if (peer_.HasGone()) {
    cancellation.Cancel();
  } else if (is_waiting && (overdue.count() >= 0 || cancellation.is_cancelled() ||
                            now >= cancellation.deadline())) {
    peer_.Disconnect();
  }
  if (is_waiting && overdue >= kTimeToDisconnect) {
    peer_.Sever();
  }
}

}  // namespace orrery
