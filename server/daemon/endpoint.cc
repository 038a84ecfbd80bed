#include "server/daemon/endpoint.h"

#include <grpcpp/health_check_service_interface.h>

#include <unistd.h>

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
  const Listener::Handler to_grpc = [this](int socket) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = socket;
    acceptor_->HandleNewConnection(&connection);
  };
  if (postgres == nullptr) {
    listener_->Start(to_grpc, close);
    return;
  }
  reactor_ = std::make_unique<Reactor>();
  Reactor& reactor = *reactor_;
  const auto greet = [&](const Listener::Handler& if_grpc, postgres::Welcome welcome) {
    const auto if_postgres = [&reactor, postgres, welcome](int socket) {
      reactor.Add(socket, postgres::MakeConnection(socket, *postgres, welcome));
    };
    return [&reactor, if_grpc, if_postgres](int socket) {
      reactor.Add(socket, MakeGreeter(socket, if_grpc, if_postgres));
    };
  };
  listener_->Start(greet(to_grpc, postgres::Welcome::kServed),
                   greet(close, postgres::Welcome::kOneTooMany));
}

Endpoint::~Endpoint() {
  listener_.reset();
  reactor_.reset();
  server_->Shutdown(std::chrono::system_clock::now() + kFlushTime);
}

void Endpoint::SetHealth(const std::string& service, bool is_serving) {
  server_->GetHealthCheckService()->SetServingStatus(service, is_serving);
}

void Endpoint::TurnUnready() { server_->GetHealthCheckService()->Shutdown(); }

}  // namespace orrery
