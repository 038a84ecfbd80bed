#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <map>
#include <thread>

#include "server/access/address.h"

namespace orrery {

/// Accepts connections for gRPC, which has no limit of its own on their number.
class Listener {
 public:
  /// Takes over a connected socket.
  using Handler = std::function<void(int socket)>;

  /// Throws: kUnavailable, saying why it cannot listen.
  Listener(Address address, std::size_t max_connections);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// With the real port in place of 0.
  [[nodiscard]] const Address& address() const { return address_; }

  /// Calls `handler` from a thread of its own, until the listener is destroyed.
  void Start(Handler handler);

 private:
  void Accept(const Handler& handler, const std::stop_token& stop);
  [[nodiscard]] bool HasRoom();

  Address address_;
  const std::size_t max_connections_;
  const int socket_;
  /// The inode of each socket handed over. gRPC has closed it once its descriptor names another.
  std::map<int, ino_t> connections_;
  std::jthread thread_;
};

}  // namespace orrery
