#include "server/admission/gate.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>
#include <grpcpp/grpcpp.h>

#include <new>
#include <optional>
#include <utility>

#include "proto/types/error.h"
#include "proto/wire/status.h"
#include "runtime/cancellation_scope.h"
#include "server/admission/statement_memory.h"
#include "server/telemetry/request_log.h"

namespace orrery {
namespace {

/// gRPC's blocking API has no callback for a client that has gone, so it is polled.
constexpr std::chrono::milliseconds kWatchInterval(20);

/// Small requests are not counted, so that `system.queries` can be read while the budget is full.
std::size_t Counted(std::size_t bytes) {
  constexpr std::size_t kUncountedBytes = std::size_t{256} << 10;
  return bytes > kUncountedBytes ? bytes : 0;
}

Cancellation::Clock::time_point DeadlineOf(const grpc::ServerContext& context) {
  constexpr std::chrono::years kNever(10);
  const auto left = context.deadline() - std::chrono::system_clock::now();
  return left > kNever ? Cancellation::Clock::time_point::max() : Cancellation::Clock::now() + left;
}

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

Rpc::~Rpc() {
  if (admitted_) {
    admission_.Leave();
  }
}

void Rpc::Admit(std::string_view text) {
  activity_.SetText(text);
  statement_memory_.Resize(Counted(text.size()));
  admission_.Enter(activity_.cancellation());
  admitted_ = true;
  activity_.state = ActivityState::kRunning;
  HoldStatement(text);
}

void Rpc::HoldMessage(std::size_t bytes) { message_memory_.Resize(Counted(bytes)); }

void Rpc::HoldStatement(std::string_view sql) {
  statement_memory_.Resize(Counted(StatementMemoryBytes(sql)));
}

bool Rpc::AwaitClient(const std::function<bool()>& transfer) {
  waiting_since_ = Clock::now();
  const ActivityState before = activity_.state.exchange(ActivityState::kWaitingForClient);
  const bool was_admitted = std::exchange(admitted_, false);
  if (was_admitted) {
    admission_.Leave();
  }
  const bool transferred = transfer();
  if (was_admitted) {
    admission_.Reenter();
    admitted_ = true;
  }
  activity_.state = before;
  if (!transferred && context_.IsCancelled()) {
    activity_.cancellation().Cancel();
    activity_.cancellation().Check();
  }
  return transferred;
}

void Rpc::Watch(std::chrono::seconds stall_timeout) {
  if (context_.IsCancelled()) {
    activity_.cancellation().Cancel();
  } else if (activity_.state == ActivityState::kWaitingForClient &&
             (Clock::now() - waiting_since_.load() > stall_timeout ||
              ErrorOf([&] { activity_.cancellation().Check(); }))) {
    context_.TryCancel();
  }
}

Gate::Gate(const GateOptions& options, const Authenticator& authenticator, ActivityList& activities,
           MemoryBudget& memory, Metrics& metrics)
    : options_(options),
      authenticator_(authenticator),
      activities_(activities),
      memory_(memory),
      metrics_(metrics),
      admission_(options.max_running, options.max_queued),
      watcher_([this](const std::stop_token& stop) { WatchAll(stop); }) {
  metrics.AddGauge("orrery_requests_running", "Requests that are working.",
                   [this] { return admission_.running(); });
  metrics.AddGauge("orrery_requests_queued", "Requests that wait for admission.",
                   [this] { return admission_.queued(); });
}

grpc::Status Gate::Serve(grpc::ServerContext& context, const RpcPolicy& policy,
                         const std::function<void(Rpc&)>& body) {
  const absl::Time start = absl::Now();
  std::optional<Activity> activity;
  const std::optional<Error> error = ErrorOf([&] {
    activity.emplace(activities_, authenticator_.Identify(context), policy.name,
                     DeadlineOf(context));
    activity->caller().RequireRole(policy.role, policy.name);
    RunWatched(context, *activity, body);
  });
  const absl::Duration elapsed = absl::Now() - start;
  const std::string_view outcome = error ? wire::ErrorName(error->code()) : "ok";
  metrics_.CountRequest(policy.name, outcome, elapsed, activity ? activity->rows.load() : 0);
  if (activity) {
    LogRequest(*activity, error, elapsed, absl::Milliseconds(options_.slow_query_ms));
  } else {
    LogRefusal(policy.name, context.peer(), *error);
  }
  return error ? wire::ToStatus(*error, context) : grpc::Status::OK;
}

void Gate::RunWatched(grpc::ServerContext& context, Activity& activity,
                      const std::function<void(Rpc&)>& body) {
  Rpc rpc(context, activity, admission_, memory_);
  const CancellationScope scope(activity.cancellation());
  {
    const std::scoped_lock lock(mutex_);
    if (draining_) {
      Fail(ErrorCode::kUnavailable, "The server is shutting down.");
    }
    rpcs_.insert(&rpc);
  }
  const absl::Cleanup unwatch = [&] {
    const std::scoped_lock lock(mutex_);
    rpcs_.erase(&rpc);
    if (rpcs_.empty()) {
      all_ended_.notify_all();
    }
  };
  body(rpc);
}

void Gate::Drain(std::chrono::seconds grace) {
  std::unique_lock lock(mutex_);
  draining_ = true;
  if (!all_ended_.wait_for(lock, grace, [&] { return rpcs_.empty(); })) {
    for (Rpc* rpc : rpcs_) {
      rpc->activity().cancellation().Cancel();
    }
  }
}

void Gate::WatchAll(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, kWatchInterval, [&] { return stop.stop_requested(); })) {
    for (Rpc* rpc : rpcs_) {
      rpc->Watch(std::chrono::seconds(options_.stall_timeout_seconds));
    }
  }
}

}  // namespace orrery
