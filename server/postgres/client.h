#pragma once

#include <atomic>

#include "engine/system/session.h"
#include "proto/types/sql_states.h"
#include "server/access/authenticator.h"
#include "server/postgres/channel.h"

namespace orrery {
class Engine;
class Gate;
}  // namespace orrery

namespace orrery::postgres {

class Call;

/// What all the requests of one connection share.
///
/// Thread safety: for the thread that serves the connection, except the atomics.
struct Client {
  Engine& engine;
  Gate& gate;
  Channel channel;
  /// Shown to the gate for every request, so that a revoked token stops at once.
  Credentials credentials;
  Session session;
  /// A cancel request has come for what it is doing now.
  std::atomic<bool> wants_cancel = false;
  std::atomic<bool> is_terminated = false;

  /// `Call` keeps these: the one that holds the connection's turn, and the innermost that runs.
  Call* working = nullptr;
  Call* running = nullptr;

  void CheckNotTerminated() const {
    if (is_terminated) {
      Fail(sqlstate::kShuttingDown, "The connection was ended by pg_terminate_backend().");
    }
  }
};

}  // namespace orrery::postgres
