#include "server/daemon/listener.h"

#include <absl/cleanup/cleanup.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <string>
#include <utility>

#include "proto/types/error.h"

namespace orrery {
namespace {

constexpr std::chrono::milliseconds kPauseAfterFailedAccept(100);
constexpr std::chrono::seconds kRefusalLogInterval(10);
constexpr std::size_t kMaxTurnedAway = 64;

[[noreturn]] void FailToListen(const Address& address, const char* reason) {
  Fail(ErrorCode::kUnavailable, "Cannot listen on {}: {}.", address.ToString(), reason);
}

void SetOption(int socket, int level, int option, int value = 1) {
  setsockopt(socket, level, option, &value, sizeof value);
}

int ListenAt(const Address& address, const sockaddr* place, socklen_t size) {
  const int listening = socket(place->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  SetOption(listening, SOL_SOCKET, SO_REUSEADDR);
  // Accepted sockets inherit it. Without it a small answer can wait 40 ms.
  SetOption(listening, IPPROTO_TCP, TCP_NODELAY);
  // A peer that has vanished is noticed after two minutes. Its system answers, not its program.
  SetOption(listening, SOL_SOCKET, SO_KEEPALIVE);
  SetOption(listening, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  SetOption(listening, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  SetOption(listening, IPPROTO_TCP, TCP_KEEPCNT, 6);
  if (listening < 0 || bind(listening, place, size) != 0 || listen(listening, SOMAXCONN) != 0) {
    const char* reason = std::strerror(errno);
    close(listening);
    FailToListen(address, reason);
  }
  return listening;
}

int ListenOnUnixSocket(const Address& address) {
  sockaddr_un place{.sun_family = AF_UNIX};
  address.unix_path.copy(place.sun_path, sizeof place.sun_path - 1);
  const auto* generic = reinterpret_cast<const sockaddr*>(&place);
  if (std::filesystem::is_socket(address.unix_path)) {
    // A daemon that was killed leaves its socket behind.
    const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (probe >= 0 && connect(probe, generic, sizeof place) != 0 && errno == ECONNREFUSED) {
      unlink(place.sun_path);
    }
    close(probe);
  }
  return ListenAt(address, generic, sizeof place);
}

/// Fills in the port that the system chose.
int ListenOnPort(Address& address) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(),
                                    &wanted, &found)) {
    FailToListen(address, gai_strerror(error));
  }
  const absl::Cleanup free_found = [found] { freeaddrinfo(found); };
  const int listening = ListenAt(address, found->ai_addr, found->ai_addrlen);
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  sockaddr_in6 bound{};
  socklen_t size = sizeof bound;
  getsockname(listening, reinterpret_cast<sockaddr*>(&bound), &size);
  address.port = ntohs(bound.sin6_port);
  return listening;
}

}  // namespace

Listener::Listener(Address address, Connections& connections)
    : address_(std::move(address)),
      connections_(connections),
      turned_away_(kMaxTurnedAway),
      socket_(address_.host.empty() ? ListenOnUnixSocket(address_) : ListenOnPort(address_)) {}

Listener::~Listener() {
  thread_.request_stop();
  shutdown(socket_, SHUT_RDWR);  // Ends the wait in accept4.
  thread_ = {};
  close(socket_);
  if (!address_.unix_path.empty()) {
    unlink(address_.unix_path.c_str());
  }
}

void Listener::Start(Handler handler, Handler turn_away) {
  thread_ = std::jthread([this, handler = std::move(handler), turn_away = std::move(turn_away)](
                             const std::stop_token& stop) { Accept(handler, turn_away, stop); });
}

void Listener::Accept(const Handler& handler, const Handler& turn_away,
                      const std::stop_token& stop) {
  std::chrono::steady_clock::time_point next_log;
  while (!stop.stop_requested()) {
    const int connection = accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection >= 0 && connections_.TryAdd(connection)) {
      handler(connection);
    } else if (connection >= 0) {
      if (const auto now = std::chrono::steady_clock::now(); now >= next_log) {
        spdlog::warn("refusing connections: {} are open; raise --max-connections",
                     connections_.limit());
        next_log = now + kRefusalLogInterval;
      }
      if (turned_away_.TryAdd(connection)) {
        turn_away(connection);
      } else {
        close(connection);
      }
    } else if (errno != ECONNABORTED && errno != EINTR && !stop.stop_requested()) {
      spdlog::warn("cannot accept a connection: {}", std::strerror(errno));
      std::this_thread::sleep_for(kPauseAfterFailedAccept);
    }
  }
}

}  // namespace orrery
