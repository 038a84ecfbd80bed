#include "server/admission/gate.h"

#include <absl/time/clock.h>
#include <algorithm>
#include <new>
#include <utility>
#include "engine/bind/nameless_errors.h"
#include "proto/types/sql_states.h"
#include "proto/wire/status.h"
#include "runtime/task_scope.h"
#include "server/telemetry/request_log.h"
#include "storage/replication/replication.h"

namespace orrery {
namespace {

/// Blocking APIs have no callback for a client that has gone, so they are polled.
constexpr std::chrono::milliseconds kWatchInterval(20);

/// A request needs a few batches of memory however much it spills.
std::size_t MostRunning(const GateOptions& options, const MemoryBudget& memory) {
  constexpr std::size_t kBytesPerRequest = std::size_t{8} << 20;
  constexpr std::size_t kLeastRunning = 4;
  return std::min(options.max_running,
                  std::max(kLeastRunning, memory.limit_bytes() / kBytesPerRequest));
}

Error ShuttingDown() { return {sqlstate::kShuttingDown, "The server is shutting down."}; }

std::optional<Error> ErrorOf(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(ErrorCode::kResourceExhausted,
                 "The machine has run out of memory. Lower --memory-limit to what it can spare.");
  } catch (const std::exception& exception) {
    return Error(ErrorCode::kInternal, fmt::format("Internal error: {}", exception.what()));
  }
}

}  // namespace

Gate::Gate(const GateOptions& options, const Authenticator& authenticator, Engine& engine,
           Metrics& metrics, Severing sever)
    : options_(options),
      authenticator_(authenticator),
      engine_(engine),
      metrics_(metrics),
      sever_(std::move(sever)),
      admission_(MostRunning(options, engine.memory().total), options.max_queued),
      parking_(engine.memory().readers, engine.spill()),
      watcher_(kWatchInterval, kWatchInterval, [this](const Cancellation&) { WatchAll(); }) {
  metrics.AddGauge("orrery_requests_running", "Requests that are working.",
                   [this] { return admission_.running(); });
  metrics.AddGauge("orrery_requests_queued", "Requests that wait for admission.",
                   [this] { return admission_.queued(); });
}

Gate::Passage::Passage(Gate& gate, Arrival arrival, Peer& peer)
    : gate_(gate),
      policy_(arrival.policy),
      connection_(arrival.session.connection),
      start_(absl::Now()) {
  error_ = ErrorOf([&] {
    arrival.session.caller = gate.authenticator_.Identify(arrival.credentials);
    activity_.emplace(gate.engine_.activities(), std::move(arrival.session), policy_.name,
                      arrival.deadline);
    activity_->caller().RequireRole(policy_.role, policy_.name);
    gate.engine_.replication().RequireData();
    gate.Watch(request_.emplace(peer, *activity_, gate.admission_, gate.parking_,
                                gate.engine_.memory().total));
  });
  NoteFailure();
}

Gate::Passage::~Passage() {
  if (request_) {
    gate_.Unwatch(*request_);
    request_.reset();
  }
  const absl::Duration elapsed = absl::Now() - start_;
  const std::string_view outcome = error_ ? wire::ErrorName(error_->code()) : "ok";
  gate_.metrics_.CountRequest(policy_.name, outcome, elapsed,
                              activity_ ? activity_->rows.load() : 0);
  if (activity_) {
    LogRequest(*activity_, error_, elapsed,
               policy_.waits_for_news ? absl::InfiniteDuration()
                                      : absl::Milliseconds(gate_.options_.slow_query_ms));
  } else {
    LogRefusal(policy_.name, connection_, *error_);
  }
}

std::optional<Error> Gate::Passage::Run(const std::function<void(Request&)>& body) {
  if (!error_) {
    error_ = ErrorOf([&] {
      const TaskScope scope(activity_->cancellation(), &activity_->reading_memory());
      body(*request_);
    });
    if (error_) {
      error_ = AsToldToClient(*error_);
    }
    NoteFailure();
  }
  return error_;
}

Error Gate::Passage::AsToldToClient(const Error& error) const {
  if (error.code() == ErrorCode::kCancelled && gate_.is_past_grace_) {
    return ShuttingDown();
  }
  if (error.code() == ErrorCode::kDataLoss && !gate_.engine_.replication().primary().empty()) {
    return {error.kind(),
            fmt::format("{} This replica needs no backup: it fetches the file from its "
                        "primary, so try again shortly.",
                        error.what())};
  }
  if (error.code() == ErrorCode::kConflict && activity_->caller().role == Role::kLimited) {
    return WithoutNames(error);
  }
  return error;
}

void Gate::Passage::NoteFailure() {
  // A client may drop a result that it has seen enough of.
  if (error_ && activity_ && policy_.runs_statements && error_->code() != ErrorCode::kCancelled) {
    gate_.engine_.NoteFailure(activity_->session());
  }
}

std::optional<Error> Gate::Serve(Arrival arrival, Peer& peer,
                                 const std::function<void(Request&)>& body) {
  return Passage(*this, std::move(arrival), peer).Run(body);
}

void Gate::Watch(Request& request) {
  const MutexLock lock(mutex_);
  if (draining_) {
    throw ShuttingDown();
  }
  requests_.insert(&request);
}

void Gate::Unwatch(Request& request) {
  const MutexLock lock(mutex_);
  requests_.erase(&request);
  if (requests_.empty()) {
    all_ended_.NotifyAll();
  }
}

void Gate::Drain(std::chrono::seconds grace) {
  const MutexLock lock(mutex_);
  draining_ = true;
  const auto end = Cancellation::Clock::now() + grace;
  while (!requests_.empty() && Cancellation::Clock::now() < end) {
    all_ended_.WaitFor(mutex_, end - Cancellation::Clock::now());
  }
  is_past_grace_ = true;
  for (Request* request : requests_) {
    request->activity().cancellation().Cancel();
  }
}

void Gate::WatchAll() {
  const MutexLock lock(mutex_);
  for (Request* request : requests_) {
    request->Watch(std::chrono::seconds(options_.stall_timeout_seconds));
  }
}

}  // namespace orrery
