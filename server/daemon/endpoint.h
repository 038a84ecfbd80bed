#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <memory>
#include <optional>
#include <string>

#include "server/daemon/listener.h"
#include "server/sockets/reactor.h"

namespace orrery {

namespace postgres {
struct Service;
}

/// A gRPC server at one address, with the standard health and reflection services, and perhaps
/// PostgreSQL's protocol beside it.
class Endpoint {
 public:
  /// Serves what `builder` has, and `postgres` unless that is null. Returns once it is listening.
  /// Throws: Error.
  Endpoint(grpc::ServerBuilder& builder, const std::string& address,
           std::shared_ptr<grpc::ServerCredentials> transport, Connections& connections,
           postgres::Service* postgres = nullptr);
  /// Gives calls a moment to deliver their last responses, and cancels the rest.
  ~Endpoint();

  /// With the real port in place of 0.
  [[nodiscard]] std::string address() const { return listener_->address().ToString(); }

  /// The empty name is the whole server's.
  void SetHealth(const std::string& service, bool is_serving);
  /// Health checks answer NOT_SERVING from now on.
  void TurnUnready();

 private:
  std::optional<Listener> listener_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Reactor> reactor_;
};

}  // namespace orrery
