#include "server/daemon/daemon.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <optional>

#include <algorithm>
#include "engine/api/engine.h"
#include "proto/wire/batches.h"
#include "server/admission/gate.h"
#include "server/daemon/allocator.h"
#include "server/daemon/endpoint.h"
#include "server/flight/flight_service.h"
#include "server/grpc/credentials.h"
#include "server/native/native_service.h"
#include "server/postgres/service.h"
#include "server/replica/follower.h"
#include "storage/replication/replication.h"

namespace orrery {
namespace {

/// The rest of the limit is for what no budget counts: messages, stacks and the allocator's slack.
constexpr double kBudgetShare = 0.8;
/// Each call has a thread. These are for calls that wait on their clients, and for health checks.
constexpr std::size_t kSpareCallThreads = 1024;
/// Keeps the threads of a burst of calls, so that the next burst need not start them again.
constexpr int kMaxIdleCallThreads = 16;
constexpr std::size_t kMinArrivingBytes = std::size_t{16} << 20;
constexpr std::size_t kMinWindowBytes = std::size_t{64} << 10;
constexpr std::size_t kMaxWindowBytes = std::size_t{8} << 20;
/// Probes and people, not clients.
constexpr std::size_t kMaxHealthConnections = 64;
constexpr std::chrono::milliseconds kHealthInterval(100);

EngineOptions EngineOptionsOf(const DaemonOptions& options, const Connections& connections,
                              const Authenticator& authenticator,
                              postgres::Service& postgres_service) {
  return {
      .data = options.data,
      .primary = options.follow.primary,
      .threads = options.threads,
      .memory_budget_bytes =
          static_cast<std::size_t>(kBudgetShare * static_cast<double>(options.memory_limit_bytes)),
      .spill_limit_bytes = options.spill_limit_bytes,
      .block_rows = options.block_rows,
      .rollup_budget_bytes = options.rollup_budget_bytes,
      .rollup_mode = options.rollup_mode,
      .background_maintenance = options.background_maintenance,
      .transaction_timeout = std::chrono::seconds(options.transaction_timeout_seconds),
      .has_closed = [&](std::string_view peer) { return connections.HasClosed(peer); },
      .signal_backend =
          [&](BackendSignal signal, std::int32_t process_id, const Caller& sender) {
            return postgres_service.clients.Send(signal, process_id, sender);
          },
      .scrub_interval = std::chrono::seconds(options.scrub_interval_seconds),
      .is_limited_token = [&](std::string_view name) { return authenticator.IsLimitedToken(name); },
      .warn = [](const std::string& message) { spdlog::warn("{}", message); }};
}

postgres::ServiceOptions PostgresOptionsOf(const DaemonOptions& options, const TlsContext* tls) {
  return {.tls = tls,
          .asks_for_password = !options.access.tokens.empty(),
          .stall_timeout = std::chrono::seconds(options.gate.stall_timeout_seconds)};
}

void ApplyLimits(const DaemonOptions& options, grpc::ServerBuilder& builder) {
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(
      static_cast<int>(options.gate.max_running + options.gate.max_queued + kSpareCallThreads));
  // For messages that are still arriving. Past it, gRPC ends calls until they fit.
  const std::size_t arriving_bytes = std::max(options.memory_limit_bytes / 5, kMinArrivingBytes);
  quota.Resize(arriving_bytes);
  // Otherwise a client may send tens of megabytes before its call has been let in.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES,
                             static_cast<int>(std::clamp(options.memory_limit_bytes / 1024,
                                                         kMinWindowBytes, kMaxWindowBytes)));
  builder.SetResourceQuota(quota);
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(std::min<std::size_t>(wire::kMaxMessageBytes, arriving_bytes)));
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kMaxIdleCallThreads);
}

}  // namespace

struct Daemon::Parts {
  explicit Parts(const DaemonOptions& options)
      : grace(options.shutdown_grace_seconds),
        authenticator(options.access),
        transport(TransportOf(options.access)),
        tls(options.access.tls_certificate.empty() ? nullptr
                                                   : std::make_unique<TlsContext>(options.access)),
        connections(options.max_connections),
        engine(EngineOptionsOf(options, connections, authenticator, postgres_service)),
        freed_pages(engine.memory()),
        gate(options.gate, authenticator, engine, metrics,
             [this](std::string_view peer) { connections.Sever(peer); }),
        native_service(MakeNativeService(engine, gate)),
        flight_service(MakeFlightService(engine, gate)),
        postgres_service(PostgresOptionsOf(options, tls.get()), engine, gate) {}

  void AddMemoryGauges() {
    metrics.AddGauge("orrery_memory_budget_bytes", "What tables, loads and queries may reserve.",
                     [this] { return engine.memory().total.limit_bytes(); });
    metrics.AddGauge("orrery_memory_reserved_bytes", "What they have reserved.",
                     [this] { return engine.memory().total.used_bytes(); });
    metrics.AddGauge("orrery_memory_allocated_bytes", "All that jemalloc has handed out.",
                     AllocatedBytes);
    metrics.AddGauge("orrery_spilled_bytes", "What running queries have spilled to disk.",
                     [this] { return engine.spilled_bytes(); });
  }

  void AddReplicationGauges() {
    const Replication& replication = engine.replication();
    metrics.AddGauge("orrery_commit_number", "The number of the last commit.",
                     [&replication] { return replication.last_commit().number; });
    metrics.AddGauge("orrery_replica_lag_seconds",
                     "The time since a replica last had all of its primary's commits.",
                     [&replication] { return replication.status().progress.lag.count(); });
    metrics.AddGauge(
        "orrery_replica_lag_commits", "The commits that a replica knows it lacks.",
        [&replication] { return replication.status().progress.lag_commits.value_or(0); });
  }

  /// Tells only of a change, since each wakes those who watch.
  void ReportHealth(std::uint32_t max_lag_seconds) {
    const ReplicationStatus status = engine.replication().status();
    const bool has_data = !status.lineage.empty();
    const std::pair now(has_data, has_data && status.progress.lag_commits.has_value() &&
                                      status.state != "refused" &&
                                      status.progress.lag.count() <= max_lag_seconds);
    if (std::exchange(reported_health, now) == now) {
      return;
    }
    for (std::optional<Endpoint>* listening : {&endpoint, &health_endpoint}) {
      if (*listening) {
        (*listening)->SetHealth("", now.first);
        (*listening)->SetHealth("orrery.replication", now.second);
      }
    }
  }

  void Listen(const DaemonOptions& options) {
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    ApplyLimits(options, builder);
    builder.RegisterService(native_service.get());
    builder.RegisterService(flight_service.get());
    endpoint.emplace(builder, options.access.listen, transport, connections, &postgres_service);
    if (!options.health_listen.empty()) {
      grpc::ServerBuilder bare;
      health_endpoint.emplace(bare, options.health_listen, grpc::InsecureServerCredentials(),
                              health_connections);
      spdlog::info("serving health checks at {}", health_endpoint->address());
    }
  }

  std::chrono::seconds grace;
  Authenticator authenticator;
  std::shared_ptr<grpc::ServerCredentials> transport;
  /// It also checks the files, of which gRPC would only say that it cannot listen.
  std::unique_ptr<TlsContext> tls;
  Connections connections;
  Connections health_connections{kMaxHealthConnections};
  Engine engine;
  FreedPages freed_pages;
  Metrics metrics;
  Gate gate;
  std::unique_ptr<grpc::Service> native_service;
  std::unique_ptr<grpc::Service> flight_service;
  postgres::Service postgres_service;
  std::shared_ptr<void> metrics_endpoint;
  std::optional<Endpoint> health_endpoint;
  std::optional<Endpoint> endpoint;
  std::unique_ptr<Follower> follower;
  std::optional<std::pair<bool, bool>> reported_health;
  std::optional<PeriodicTask> health_reporter;
};

Daemon::Daemon(const DaemonOptions& options) : parts_(std::make_unique<Parts>(options)) {
  if (!options.follow.primary.empty()) {
    parts_->follower = std::make_unique<Follower>(
        options.follow, options.data, options.access.insecure, parts_->engine.replication());
    parts_->follower->AwaitFirstAttempt();
  }
  parts_->AddMemoryGauges();
  parts_->AddReplicationGauges();
  if (!options.metrics_listen.empty()) {
    parts_->metrics_endpoint = parts_->metrics.Expose(options.metrics_listen);
  }
  parts_->Listen(options);
  parts_->ReportHealth(options.follow.max_lag_seconds);
  if (parts_->follower) {
    parts_->health_reporter.emplace(kHealthInterval, kHealthInterval,
                                    [this, max_lag = options.follow.max_lag_seconds](
                                        const Cancellation&) { parts_->ReportHealth(max_lag); });
  }
}

Daemon::~Daemon() {
  parts_->health_reporter.reset();
  parts_->endpoint->TurnUnready();
  if (parts_->health_endpoint) {
    parts_->health_endpoint->TurnUnready();
  }
  parts_->gate.Drain(parts_->grace);
}

std::string Daemon::address() const { return parts_->endpoint->address(); }

void Daemon::ReloadTokens() { parts_->authenticator.Reload(); }

}  // namespace orrery
