#pragma once

#include <functional>
#include <thread>

#include "server/access/address.h"
#include "server/daemon/connections.h"

namespace orrery {

/// Accepts connections, up to a limit.
class Listener {
 public:
  /// Takes over a connected socket.
  using Handler = std::function<void(int socket)>;

  /// Throws: kUnavailable, saying why it cannot listen.
  Listener(Address address, Connections& connections);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// With the real port in place of 0.
  [[nodiscard]] const Address& address() const { return address_; }

  /// Calls `handler` from a thread of its own, until the listener is destroyed. A few sockets past
  /// the limit go to `turn_away`, and the rest are closed.
  void Start(Handler handler, Handler turn_away);

 private:
  void Accept(const Handler& handler, const Handler& turn_away, const std::stop_token& stop);

  Address address_;
  Connections& connections_;
  Connections turned_away_;
  const int socket_;
  std::jthread thread_;
};

}  // namespace orrery
