#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <string_view>
#include "engine/system/activity.h"
#include "runtime/mutex.h"
#include "server/admission/admission.h"
#include "server/admission/parking.h"

namespace orrery {

/// The client's end of one request, as its protocol knows it.
///
/// Thread safety: safe.
class Peer {
 public:
  virtual ~Peer() = default;

  [[nodiscard]] virtual bool HasGone() const = 0;
  /// For the thread whose read has just failed: whether the client went away, and did not finish.
  /// `HasGone` may learn that only a moment later.
  [[nodiscard]] virtual bool WasCutOff() const = 0;
  /// Ends a read or a write that is waiting for it.
  virtual void Disconnect() = 0;
  /// For a wait that this has not ended. Other requests of the same connection may end too.
  virtual void Sever() {}
};

/// A request that has passed the gate. While it waits, for its client or for a lock, it has no
/// turn.
class Request final : private WaitObserver {
 public:
  Request(Peer& peer, Activity& activity, Admission& admission, Parking& parking,
          MemoryBudget& memory);
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request() override;

  [[nodiscard]] Activity& activity() { return activity_; }
  [[nodiscard]] Parking& parking() { return parking_; }

  /// Waits for a turn to work. All but trivial requests call it, once. `text` says what the work
  /// is.
  void Admit(std::string_view text);

  /// Counts the request's message against the memory budget. Throws: kResourceExhausted.
  void HoldMessage(std::size_t bytes);
  /// Counts the parsing of `sql` against it, in place of the last statement's. `Admit` does so for
  /// its text. Throws: kResourceExhausted.
  void HoldStatement(std::string_view sql);

  /// Every read and write of a stream goes through here, so that a slow client holds no turn.
  /// Returns what `transfer` does. Throws: kCancelled or kDeadlineExceeded if the call has ended.
  bool AwaitClient(const std::function<bool()>& transfer);

  /// The same for a wait that holds no thread, as a cursor's for its next fetch.
  void Suspend();
  void Resume() { EndWait(); }

  /// Throws: kCancelled if the client has gone.
  template <typename Stream, typename Message>
  void Write(Stream& stream, const Message& message) {
    if (!AwaitClient([&] { return stream.Write(message); })) {
      activity_.cancellation().Cancel();
      activity_.cancellation().Check();
    }
  }

  /// For a request that may wait less long for its client than others.
  void LimitStall(std::chrono::seconds longest) { longest_stall_ = longest; }

  /// Carries the end of the call to the work, and the end of the work to a blocked call. It may be
  /// called from any thread.
  void Watch(std::chrono::seconds stall_timeout);

 private:
  using Clock = Cancellation::Clock;

  void BeginWait() noexcept override;
  void EndWait() noexcept override;

  Peer& peer_;
  Activity& activity_;
  Admission& admission_;
  Parking& parking_;
  MemoryReservation message_memory_;
  MemoryReservation statement_memory_;
  std::atomic<Clock::time_point> waiting_since_;
  std::atomic<std::chrono::seconds> longest_stall_ = std::chrono::seconds::max();
  Mutex mutex_;
  bool admitted_ ABSL_GUARDED_BY(mutex_) = false;
  int wait_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace orrery
