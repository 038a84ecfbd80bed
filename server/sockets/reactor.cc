#include "server/sockets/reactor.h"

#include <spdlog/spdlog.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>
#include <vector>

#include "proto/types/error.h"

namespace orrery {
namespace {

/// Keeps the threads of a burst, so that the next burst need not start them again.
constexpr std::size_t kMaxWaitingThreads = 16;
constexpr std::chrono::milliseconds kDeadlineSweepInterval(250);

/// For one event.
bool Arm(int epoll, int operation, int socket, std::uint64_t id, Reactor::Need need) {
  epoll_event event{.events = EPOLLONESHOT | (need == Reactor::Need::kInput ? EPOLLIN : EPOLLOUT),
                    .data = {.u64 = id}};
  return epoll_ctl(epoll, operation, socket, &event) == 0;
}

}  // namespace

Reactor::Reactor() : epoll_(epoll_create1(EPOLL_CLOEXEC)), stop_signal_(eventfd(0, EFD_CLOEXEC)) {
  if (epoll_event stop{.events = EPOLLIN};
      epoll_ctl(epoll_, EPOLL_CTL_ADD, stop_signal_, &stop) != 0) {
    Fail(ErrorCode::kUnavailable, "Cannot watch sockets: {}.", std::strerror(errno));
  }
  sweeper_ = std::make_unique<PeriodicTask>(kDeadlineSweepInterval, kDeadlineSweepInterval,
                                            [this](const Cancellation&) { Sweep(); });
  const MutexLock lock(mutex_);
  StartThread();
}

Reactor::~Reactor() {
  sweeper_.reset();
  mutex_.Lock();
  is_stopping_ = true;
  eventfd_write(stop_signal_, 1);
  while (!threads_.empty()) {
    thread_ended_.Wait(mutex_);
  }
  const auto entries = std::exchange(entries_, {});
  mutex_.Unlock();
  close(epoll_);
  close(stop_signal_);
  for (const auto& [id, entry] : entries) {
    entry.handler->End(Ending::kServerStops);
  }
}

void Reactor::Add(int socket, std::unique_ptr<Handler> handler) {
  {
    const MutexLock lock(mutex_);
    if (!is_stopping_ && Arm(epoll_, EPOLL_CTL_ADD, socket, ++last_id_, Need::kInput)) {
      entries_.emplace(last_id_, Entry{socket, std::move(handler), Clock::now() + kTimeToSpeak});
      return;
    }
  }
  handler->End(Ending::kServerStops);
}

void Reactor::StartThread() {
  const auto place = threads_.emplace(threads_.end());
  try {
    *place = std::jthread([this, place] { Work(place); });
    ++waiting_threads_;
  } catch (const std::system_error& error) {
    threads_.erase(place);
    spdlog::warn("cannot start a thread: {}", error.what());
  }
}

void Reactor::Work(Threads::iterator self) {
  while (true) {
    epoll_event event{};
    const bool has_event = epoll_wait(epoll_, &event, 1, -1) == 1;
    const MutexLock lock(mutex_);
    --waiting_threads_;
    if (has_event && !is_stopping_) {
      if (waiting_threads_ == 0) {
        StartThread();
      }
      Call(event.data.u64, &Handler::Serve);
    }
    if (is_stopping_ || waiting_threads_ >= kMaxWaitingThreads) {
      ended_threads_.splice(ended_threads_.end(), threads_, self);
      thread_ended_.NotifyAll();
      return;
    }
    ++waiting_threads_;
  }
}

void Reactor::Call(std::uint64_t id, Wait (Handler::*step)() noexcept) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.is_busy) {
    return;  // No event is lost: the other thread arms the socket again.
  }
  Entry& entry = found->second;
  entry.is_busy = true;
  mutex_.Unlock();
  const Wait wait = (*entry.handler.*step)();
  if (wait.need == Need::kNothingMore) {
    epoll_ctl(epoll_, EPOLL_CTL_DEL, entry.socket, nullptr);
    entry.handler->End(Ending::kDone);
    entry.handler.reset();
  }
  mutex_.Lock();
  if (entry.handler == nullptr) {
    entries_.erase(id);
    return;
  }
  entry.is_busy = false;
  entry.deadline = wait.deadline;
  Arm(epoll_, EPOLL_CTL_MOD, entry.socket, id, wait.need);
}

void Reactor::Sweep() {
  Threads ended;  // Joined last, without the mutex.
  const MutexLock lock(mutex_);
  ended.swap(ended_threads_);
  const Clock::time_point now = Clock::now();
  std::vector<std::uint64_t> due;
  for (const auto& [id, entry] : entries_) {
    if (entry.deadline <= now) {
      due.push_back(id);
    }
  }
  for (const std::uint64_t id : due) {
    // It may have been served while an earlier one expired.
    if (const auto found = entries_.find(id);
        found != entries_.end() && found->second.deadline <= now) {
      Call(id, &Handler::Expire);
    }
  }
}

}  // namespace orrery
