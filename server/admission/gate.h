#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include "engine/api/engine.h"
#include "proto/types/error.h"
#include "runtime/periodic_task.h"
#include "server/access/authenticator.h"
#include "server/admission/gate_options.h"
#include "server/admission/request.h"
#include "server/telemetry/metrics.h"

namespace orrery {

struct RequestPolicy {
  /// For `system.queries`, logs and metrics.
  std::string_view name;
  Role role = Role::kAdmin;
  /// If so, its failure leaves the session's transaction failed.
  bool runs_statements = false;
  /// If so, it is never logged as slow.
  bool waits_for_news = false;
};

/// What a protocol knows of a request before it reads it.
struct Arrival {
  RequestPolicy policy;
  Credentials credentials;
  /// The gate fills in the caller.
  Session session;
  Cancellation::Clock::time_point deadline = Cancellation::Clock::time_point::max();
};

/// What stands in front of every request, in any protocol: it checks the caller, lists the request
/// in `system.queries`, cancels it if the client goes, and logs and counts the outcome.
///
/// Thread safety: safe.
class Gate {
 public:
  /// One request's stay, which may span several pieces of work. It is logged when it ends.
  ///
  /// Thread safety: one thread at a time.
  class Passage {
   public:
    Passage(Gate& gate, Arrival arrival, Peer& peer);
    Passage(const Passage&) = delete;
    Passage& operator=(const Passage&) = delete;
    ~Passage();

    /// Returns what `body` throws, or why it was not run: a refusal, or an earlier failure.
    [[nodiscard]] std::optional<Error> Run(const std::function<void(Request&)>& body);
    /// Requires: it was let in.
    [[nodiscard]] Request& request() { return *request_; }

   private:
    [[nodiscard]] Error AsToldToClient(const Error& error) const;
    void NoteFailure();

    Gate& gate_;
    const RequestPolicy policy_;
    const std::string connection_;
    const absl::Time start_;
    std::optional<Activity> activity_;
    std::optional<Request> request_;
    std::optional<Error> error_;
  };

  /// Ends a `Session::connection`.
  using Severing = std::function<void(std::string_view)>;

  Gate(const GateOptions& options, const Authenticator& authenticator, Engine& engine,
       Metrics& metrics, Severing sever);

  /// Returns what `body` throws, or why it was not run.
  [[nodiscard]] std::optional<Error> Serve(Arrival arrival, Peer& peer,
                                           const std::function<void(Request&)>& body);

  [[nodiscard]] Engine& engine() const { return engine_; }
  void Sever(std::string_view connection) const { sever_(connection); }

  /// Refuses new requests, and waits up to `grace` for the others to end. The rest then fail as
  /// the new ones do.
  void Drain(std::chrono::seconds grace);

 private:
  /// Throws: kUnavailable while it drains.
  void Watch(Request& request);
  void Unwatch(Request& request);
  void WatchAll();

  const GateOptions options_;
  const Authenticator& authenticator_;
  Engine& engine_;
  Metrics& metrics_;
  const Severing sever_;
  Admission admission_;
  Parking parking_;

  Mutex mutex_;
  std::set<Request*> requests_ ABSL_GUARDED_BY(mutex_);
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<bool> is_past_grace_ = false;
  Condition all_ended_;
  PeriodicTask watcher_;
};

}  // namespace orrery
