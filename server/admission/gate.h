#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>

#include "engine/system/activity.h"
#include "runtime/memory_budget.h"
#include "server/access/authenticator.h"
#include "server/admission/admission.h"
#include "server/admission/gate_options.h"
#include "server/telemetry/metrics.h"

namespace orrery {

struct RpcPolicy {
  /// For `system.queries`, logs and metrics.
  std::string_view name;
  Role role = Role::kAdmin;
};

/// An RPC that has passed the gate.
class Rpc {
 public:
  [[nodiscard]] Activity& activity() { return activity_; }

  /// Waits for a turn to work. All but trivial RPCs call it, once. `text` says what the work is.
  void Admit(std::string_view text);

  /// Counts the request's message against the memory budget. Throws: kResourceExhausted.
  void HoldMessage(std::size_t bytes);
  /// Counts the parsing of `sql` against it, in place of the last statement's. `Admit` does so for
  /// its text. Throws: kResourceExhausted.
  void HoldStatement(std::string_view sql);

  /// Every read and write of a stream goes through here, so that a slow client holds no turn.
  /// Returns what `transfer` does. Throws: kCancelled or kDeadlineExceeded if the call has ended.
  bool AwaitClient(const std::function<bool()>& transfer);

  /// Throws: kCancelled if the client has gone.
  template <typename Stream, typename Message>
  void Write(Stream& stream, const Message& message) {
    if (!AwaitClient([&] { return stream.Write(message); })) {
      activity_.cancellation().Cancel();
      activity_.cancellation().Check();
    }
  }

 private:
  friend class Gate;
  using Clock = Cancellation::Clock;

  Rpc(grpc::ServerContext& context, Activity& activity, Admission& admission, MemoryBudget& memory)
      : context_(context),
        activity_(activity),
        admission_(admission),
        message_memory_(memory, "The request's message"),
        statement_memory_(memory, "Parsing so long a statement") {}
  ~Rpc();

  /// Carries the end of the call to the work, and the end of the work to a blocked call.
  void Watch(std::chrono::seconds stall_timeout);

  grpc::ServerContext& context_;
  Activity& activity_;
  Admission& admission_;
  MemoryReservation message_memory_;
  MemoryReservation statement_memory_;
  bool admitted_ = false;
  std::atomic<Clock::time_point> waiting_since_;
};

/// What stands in front of every RPC: it checks the caller, lists the request in `system.queries`,
/// cancels it if the client goes, turns errors into statuses, and logs and counts the outcome.
///
/// Thread safety: safe.
class Gate {
 public:
  Gate(const GateOptions& options, const Authenticator& authenticator, ActivityList& activities,
       MemoryBudget& memory, Metrics& metrics);

  grpc::Status Serve(grpc::ServerContext& context, const RpcPolicy& policy,
                     const std::function<void(Rpc&)>& body);

  /// Refuses new RPCs, and waits up to `grace` for the others to end.
  void Drain(std::chrono::seconds grace);

 private:
  void RunWatched(grpc::ServerContext& context, Activity& activity,
                  const std::function<void(Rpc&)>& body);
  void WatchAll(const std::stop_token& stop);

  const GateOptions options_;
  const Authenticator& authenticator_;
  ActivityList& activities_;
  MemoryBudget& memory_;
  Metrics& metrics_;
  Admission admission_;

  std::mutex mutex_;
  std::set<Rpc*> rpcs_;    ///< Guarded by `mutex_`.
  bool draining_ = false;  ///< Guarded by `mutex_`.
  std::condition_variable all_ended_;
  std::jthread watcher_;
};

}  // namespace orrery
