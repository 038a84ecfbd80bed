#pragma once

#include <memory>

#include "server/daemon/listener.h"
#include "server/sockets/reactor.h"

namespace orrery {

/// Gives a new connection to the protocol that its first byte belongs to, and reads nothing of it.
/// One that stays silent is closed.
[[nodiscard]] std::unique_ptr<Reactor::Handler> MakeGreeter(int socket, Listener::Handler to_grpc,
                                                            Listener::Handler to_postgres);

}  // namespace orrery
