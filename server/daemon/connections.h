#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "runtime/mutex.h"

namespace orrery {

/// The sockets that a listener has handed on. gRPC does not say when it closes one.
///
/// Thread safety: safe.
class Connections {
 public:
  explicit Connections(std::size_t limit) : limit_(limit) {}

  [[nodiscard]] std::size_t limit() const { return limit_; }
  /// False if the limit is reached.
  [[nodiscard]] bool TryAdd(int socket);
  /// For a `Session::connection`. It goes by the port alone, so it may miss a closing.
  [[nodiscard]] bool HasClosed(std::string_view peer) const;
  /// Ends a `Session::connection` of gRPC, which still closes the descriptor itself.
  void Sever(std::string_view peer) const;

 private:
  struct Socket {
    /// It is closed once its descriptor names another.
    ino_t inode = 0;
    std::string peer_host;
    std::string peer_port;
  };

  const std::size_t limit_;
  mutable Mutex mutex_;
  std::map<int, Socket> sockets_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery
