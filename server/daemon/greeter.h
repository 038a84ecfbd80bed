#pragma once

#include <memory>

#include "server/daemon/listener.h"
#include "server/sockets/reactor.h"

namespace orrery {

/// Gives a new connection to the protocol that its first byte belongs to, and reads nothing of it.
/// One that stays silent is closed. The two handlers outlive it.
[[nodiscard]] std::unique_ptr<Reactor::Handler> MakeGreeter(int socket,
                                                            const Listener::Handler& to_grpc,
                                                            const Listener::Handler& to_postgres);

}  // namespace orrery
