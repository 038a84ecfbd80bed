#include "server/daemon/daemon.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <spdlog/spdlog.h>

#include <chrono>

#include "engine/api/engine.h"
#include "proto/types/error.h"
#include "proto/wire/batches.h"
#include "server/admission/gate.h"
#include "server/daemon/memory.h"
#include "server/flight/flight_service.h"
#include "server/native/native_service.h"

namespace orrery {
namespace {

/// The rest of the limit is for what no budget counts: messages, stacks and the allocator's slack.
constexpr double kBudgetShare = 0.8;
/// Each call has a thread. These are for calls that wait on their clients, and for health checks.
constexpr std::size_t kSpareCallThreads = 1024;
/// Keeps the threads of a burst of calls, so that the next burst need not start them again.
constexpr int kMaxIdleCallThreads = 16;
/// For the last responses to reach their clients.
constexpr std::chrono::seconds kFlushTime(1);

EngineOptions EngineOptionsOf(const DaemonOptions& options) {
  return {.data = options.data,
          .threads = options.threads,
          .memory_budget_bytes = static_cast<std::size_t>(
              kBudgetShare * static_cast<double>(options.memory_limit_bytes)),
          .spill_limit_bytes = options.spill_limit_bytes,
          .block_rows = options.block_rows,
          .warn = [](const std::string& message) { spdlog::warn("{}", message); }};
}

void ApplyLimits(const GateOptions& options, grpc::ServerBuilder& builder) {
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(
      static_cast<int>(options.max_running + options.max_queued + kSpareCallThreads));
  builder.SetResourceQuota(quota);
  builder.SetMaxReceiveMessageSize(wire::kMaxMessageBytes);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kMaxIdleCallThreads);
}

}  // namespace

struct Daemon::Parts {
  explicit Parts(const DaemonOptions& options)
      : grace(options.shutdown_grace_seconds),
        authenticator(options.access),
        engine(EngineOptionsOf(options)),
        gate(options.gate, authenticator, engine.activities(), metrics),
        native_service(MakeNativeService(engine, gate)),
        flight_service(MakeFlightService(engine, gate)) {}

  void AddMemoryGauges() {
    metrics.AddGauge("orrery_memory_budget_bytes", "What tables, loads and queries may reserve.",
                     [this] { return engine.memory().limit_bytes(); });
    metrics.AddGauge("orrery_memory_reserved_bytes", "What they have reserved.",
                     [this] { return engine.memory().used_bytes(); });
    metrics.AddGauge("orrery_memory_allocated_bytes", "All that jemalloc has handed out.",
                     AllocatedBytes);
    metrics.AddGauge("orrery_spilled_bytes", "What running queries have spilled to disk.",
                     [this] { return engine.spilled_bytes(); });
  }

  void Listen(const DaemonOptions& options) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(options.access.listen, authenticator.transport(), &port);
    // Otherwise a second daemon would share the port, and get some of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    ApplyLimits(options.gate, builder);
    builder.RegisterService(native_service.get());
    builder.RegisterService(flight_service.get());
    server = builder.BuildAndStart();
    if (!server) {
      Fail(ErrorCode::kUnavailable,
           "Cannot listen on {}. Check the address, and that no other program uses it.",
           options.access.listen);
    }
    address = options.access.is_unix_socket() ? options.access.listen
                                              : fmt::format("{}:{}", options.access.host(), port);
  }

  std::chrono::seconds grace;
  Authenticator authenticator;
  Engine engine;
  Metrics metrics;
  Gate gate;
  std::unique_ptr<grpc::Service> native_service;
  std::unique_ptr<grpc::Service> flight_service;
  std::shared_ptr<void> metrics_endpoint;
  std::unique_ptr<grpc::Server> server;
  std::string address;
};

Daemon::Daemon(const DaemonOptions& options) : parts_(std::make_unique<Parts>(options)) {
  parts_->AddMemoryGauges();
  if (!options.metrics_listen.empty()) {
    parts_->metrics_endpoint = parts_->metrics.Expose(options.metrics_listen);
  }
  parts_->Listen(options);
}

Daemon::~Daemon() {
  parts_->server->GetHealthCheckService()->Shutdown();
  parts_->gate.Drain(parts_->grace);
  parts_->server->Shutdown(std::chrono::system_clock::now() + kFlushTime);
}

const std::string& Daemon::address() const { return parts_->address; }

void Daemon::ReloadTokens() { parts_->authenticator.Reload(); }

}  // namespace orrery
