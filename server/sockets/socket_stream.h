#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "server/sockets/tls_context.h"

struct ssl_st;

namespace orrery {

/// The bytes of a connected socket, perhaps through TLS. Only `Await` waits.
///
/// Thread safety: one thread at a time, except `HasHungUp` and `EndInput`.
class SocketStream {
 public:
  /// With less room, `Read` could leave part of a TLS record where no poll sees it.
  static constexpr std::size_t kLeastReadBytes = std::size_t{16} << 10;

  /// Takes over a socket that does not block.
  explicit SocketStream(int socket) : socket_(socket) {}
  SocketStream(const SocketStream&) = delete;
  SocketStream& operator=(const SocketStream&) = delete;
  ~SocketStream();

  /// The next reads make the handshake.
  void StartTls(const TlsContext& context);
  [[nodiscard]] bool has_tls() const { return tls_ != nullptr; }
  /// As gRPC names a client: by the first alternative name, or else the common name. May be empty.
  [[nodiscard]] std::string CertificateName() const;
  /// As gRPC writes it: `ipv4:127.0.0.1:50000`. Empty for a Unix socket.
  [[nodiscard]] std::string PeerAddress() const;

  /// These return the bytes that they moved, which are none if they would have to wait.
  [[nodiscard]] std::size_t Read(std::span<char> room);
  [[nodiscard]] std::size_t Write(std::string_view bytes);
  /// What the last of them that moved nothing was short of. TLS may write in order to read.
  [[nodiscard]] bool needs_room() const { return needs_room_; }
  /// Waits for that.
  void Await(std::chrono::milliseconds longest) const;

  /// A read or a write has found so.
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  /// Asks the system.
  [[nodiscard]] bool HasHungUp() const;
  /// Makes it look as if the peer had hung up, but leaves the way out open.
  void EndInput() const;

 private:
  std::size_t MovedPlain(long result, bool is_writing);
  std::size_t MovedByTls(int result);

  const int socket_;
  ssl_st* tls_ = nullptr;
  bool needs_room_ = false;
  bool is_closed_ = false;
};

}  // namespace orrery
