#include "server/daemon/greeter.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <utility>

namespace orrery {
namespace {

class Greeter final : public Reactor::Handler {
 public:
  Greeter(int socket, Listener::Handler to_grpc, Listener::Handler to_postgres)
      : socket_(socket), to_grpc_(std::move(to_grpc)), to_postgres_(std::move(to_postgres)) {}

  Reactor::Wait Serve() noexcept override {
    char first = 0;
    const ssize_t count = recv(socket_, &first, 1, MSG_PEEK);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      return {Reactor::Need::kInput, deadline_};
    }
    if (count == 1) {
      // PostgreSQL starts with a small length in four bytes; HTTP/2 with "PRI", and TLS with 22.
      chosen_ = first == 0 ? &to_postgres_ : &to_grpc_;
    }
    return {Reactor::Need::kNothingMore};
  }

  Reactor::Wait Expire() noexcept override { return {Reactor::Need::kNothingMore}; }

  void End(Reactor::Ending /*ending*/) noexcept override {
    if (chosen_ != nullptr) {
      (*chosen_)(socket_);
    } else {
      close(socket_);
    }
  }

 private:
  const int socket_;
  const Reactor::Clock::time_point deadline_ = Reactor::Clock::now() + Reactor::kTimeToSpeak;
  const Listener::Handler to_grpc_;
  const Listener::Handler to_postgres_;
  const Listener::Handler* chosen_ = nullptr;
};

}  // namespace

std::unique_ptr<Reactor::Handler> MakeGreeter(int socket, Listener::Handler to_grpc,
                                              Listener::Handler to_postgres) {
  return std::make_unique<Greeter>(socket, std::move(to_grpc), std::move(to_postgres));
}

}  // namespace orrery
