#include "server/daemon/endpoint.h"

#include <grpcpp/health_check_service_interface.h>

#include <chrono>
#include <utility>

#include "proto/types/error.h"
#include "server/daemon/greeter.h"
#include "server/postgres/connection.h"

namespace orrery {
namespace {

constexpr std::chrono::seconds kFlushTime(1);

}  // namespace

Endpoint::Endpoint(grpc::ServerBuilder& builder, const std::string& address,
                   std::shared_ptr<grpc::ServerCredentials> transport, Connections& connections,
                   postgres::Service* postgres)
    : listener_(std::in_place, Address::Parse(address), connections),
      acceptor_(builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          std::move(transport))) {
  grpc::EnableDefaultHealthCheckService(true);
  server_ = builder.BuildAndStart();
  Require(server_ != nullptr, "gRPC starts");
  to_grpc_ = [this](int socket) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = socket;
    acceptor_->HandleNewConnection(&connection);
  };
  if (postgres == nullptr) {
    listener_->Start(to_grpc_);
    return;
  }
  reactor_ = std::make_unique<Reactor>(postgres->options.max_threads);
  to_postgres_ = [reactor = reactor_.get(), postgres](int socket) {
    reactor->Add(socket, postgres::MakeConnection(socket, *postgres));
  };
  listener_->Start(
      [this](int socket) { reactor_->Add(socket, MakeGreeter(socket, to_grpc_, to_postgres_)); });
}

Endpoint::~Endpoint() {
  listener_.reset();
  reactor_.reset();
  server_->Shutdown(std::chrono::system_clock::now() + kFlushTime);
}

void Endpoint::TurnUnready() { server_->GetHealthCheckService()->Shutdown(); }

}  // namespace orrery
