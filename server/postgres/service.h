#pragma once

#include <chrono>

#include "runtime/memory_budget.h"
#include "server/postgres/client_list.h"
#include "server/sockets/tls_context.h"

namespace orrery {
class Engine;
class Gate;
}  // namespace orrery

namespace orrery::postgres {

struct ServiceOptions {
  /// If not null, every session must use it. It outlives the service.
  const TlsContext* tls = nullptr;
  bool asks_for_password = false;
  /// For a client that stops in the middle of a message, or does not read its answers.
  std::chrono::seconds stall_timeout{3600};
};

/// One too many is told so, but may still cancel a statement.
enum class Welcome { kServed, kOneTooMany };

/// PostgreSQL's protocol, version 3.0: what all its connections share. It outlives them.
///
/// Thread safety: safe.
struct Service {
  Service(const ServiceOptions& options, Engine& engine, Gate& gate);

  const ServiceOptions options;
  Engine& engine;
  Gate& gate;
  /// For large messages, prepared statements and parameters.
  MemoryBudget memory;
  ClientList clients;
};

}  // namespace orrery::postgres
