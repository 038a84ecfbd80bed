#include "server/daemon/connections.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace orrery {
namespace {

/// 0 unless the descriptor is an open socket.
ino_t SocketInode(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

/// The host and the port. Like gRPC, it gives an IPv4 address as one, even on a socket of IPv6.
std::pair<std::string, std::string> PeerOf(int socket) {
  sockaddr_storage storage{};
  auto* peer = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  char host[NI_MAXHOST] = "";
  char port[NI_MAXSERV] = "";
  if (getpeername(socket, peer, &size) == 0) {
    getnameinfo(peer, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  }
  return {std::string(absl::StripPrefix(host, "::ffff:")), port};
}

}  // namespace

bool Connections::TryAdd(int socket) {
  const MutexLock lock(mutex_);
  if (sockets_.size() >= limit_) {
    std::erase_if(sockets_,
                  [](const auto& open) { return SocketInode(open.first) != open.second.inode; });
  }
  if (sockets_.size() >= limit_) {
    return false;
  }
  auto [host, port] = PeerOf(socket);
  sockets_[socket] = {SocketInode(socket), std::move(host), std::move(port)};
  return true;
}

bool Connections::HasClosed(std::string_view peer) const {
  const std::string_view port = peer.substr(peer.rfind(':') + 1);
  const MutexLock lock(mutex_);
  return !peer.empty() && std::ranges::none_of(sockets_, [&](const auto& open) {
    return open.second.peer_port == port && SocketInode(open.first) == open.second.inode;
  });
}

void Connections::Sever(std::string_view peer) const {
  const std::string_view uri_path = peer.substr(peer.find(':') + 1);
  const std::string address =
      absl::StrReplaceAll({uri_path.data(), uri_path.size()}, {{"%5B", ""}, {"%5D", ""}});
  const MutexLock lock(mutex_);
  for (const auto& [descriptor, socket] : sockets_) {
    if (socket.peer_host + ":" + socket.peer_port == address) {
      // A copy, since gRPC may close the descriptor at any time, and another may get its number.
      const int copy = dup(descriptor);
      if (SocketInode(copy) == socket.inode) {
        shutdown(copy, SHUT_RDWR);
      }
      close(copy);
    }
  }
}

}  // namespace orrery
