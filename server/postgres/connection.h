#pragma once

#include <memory>

#include "server/postgres/service.h"
#include "server/sockets/reactor.h"

namespace orrery::postgres {

/// Takes over the socket of a new client, of which nothing has been read.
[[nodiscard]] std::unique_ptr<Reactor::Handler> MakeConnection(int socket, Service& service,
                                                               Welcome welcome);

}  // namespace orrery::postgres
