#include "server/sockets/socket_stream.h"

#include <absl/cleanup/cleanup.h>
#include <arpa/inet.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <new>

#include "proto/types/error.h"

namespace orrery {
namespace {

std::string Utf8Of(const ASN1_STRING* text) {
  unsigned char* bytes = nullptr;
  const int size = ASN1_STRING_to_UTF8(&bytes, text);
  const absl::Cleanup free_bytes = [bytes] { OPENSSL_free(bytes); };
  return size > 0 ? std::string(bytes, bytes + size) : "";
}

std::string TextOf(const GENERAL_NAME& name) {
  if (name.type == GEN_DNS || name.type == GEN_EMAIL || name.type == GEN_URI) {
    return Utf8Of(name.d.ia5);
  }
  char text[INET6_ADDRSTRLEN] = "";
  if (name.type == GEN_IPADD && (name.d.ip->length == 4 || name.d.ip->length == 16)) {
    inet_ntop(name.d.ip->length == 4 ? AF_INET : AF_INET6, name.d.ip->data, text, sizeof text);
  }
  return text;
}

}  // namespace

SocketStream::~SocketStream() {
  if (tls_ != nullptr && !is_closed_) {
    SSL_shutdown(tls_);
  }
  SSL_free(tls_);
  close(socket_);
}

void SocketStream::StartTls(const TlsContext& context) {
  tls_ = SSL_new(context.get());
  if (tls_ == nullptr || SSL_set_fd(tls_, socket_) != 1) {
    throw std::bad_alloc();
  }
  SSL_set_accept_state(tls_);
}

std::string SocketStream::CertificateName() const {
  const X509* certificate = tls_ != nullptr ? SSL_get0_peer_certificate(tls_) : nullptr;
  if (certificate == nullptr) {
    return "";
  }
  auto* names = static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr));
  const absl::Cleanup free_names = [names] { GENERAL_NAMES_free(names); };
  for (int index = 0; index < sk_GENERAL_NAME_num(names); ++index) {
    if (std::string name = TextOf(*sk_GENERAL_NAME_value(names, index)); !name.empty()) {
      return name;
    }
  }
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  return index < 0 ? "" : Utf8Of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
}

std::string SocketStream::PeerAddress() const {
  sockaddr_storage storage{};
  auto* peer = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  char host[NI_MAXHOST] = "";
  char port[NI_MAXSERV] = "";
  if (getpeername(socket_, peer, &size) != 0 || storage.ss_family == AF_UNIX ||
      getnameinfo(peer, size, host, sizeof host, port, sizeof port,
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return "";
  }
  return storage.ss_family == AF_INET ? fmt::format("ipv4:{}:{}", host, port)
                                      : fmt::format("ipv6:[{}]:{}", host, port);
}

std::size_t SocketStream::Read(std::span<char> room) {
  if (is_closed_) {
    return 0;
  }
  if (tls_ == nullptr) {
    return MovedPlain(recv(socket_, room.data(), room.size(), 0), /*is_writing=*/false);
  }
  ERR_clear_error();
  return MovedByTls(SSL_read(tls_, room.data(), static_cast<int>(room.size())));
}

std::size_t SocketStream::Write(std::string_view bytes) {
  if (is_closed_) {
    return 0;
  }
  if (tls_ == nullptr) {
    return MovedPlain(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL), /*is_writing=*/true);
  }
  ERR_clear_error();
  return MovedByTls(SSL_write(tls_, bytes.data(),
                              static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX))));
}

std::size_t SocketStream::MovedPlain(long result, bool is_writing) {
  needs_room_ = result < 0 && is_writing;
  is_closed_ = result == 0 || (result < 0 && errno != EAGAIN && errno != EINTR);
  return std::max(result, 0L);
}

std::size_t SocketStream::MovedByTls(int result) {
  const int error = SSL_get_error(tls_, result);
  needs_room_ = error == SSL_ERROR_WANT_WRITE;
  is_closed_ = result <= 0 && !needs_room_ && error != SSL_ERROR_WANT_READ;
  return std::max(result, 0);
}

void SocketStream::Await(std::chrono::milliseconds longest) const {
  pollfd wanted{.fd = socket_, .events = static_cast<short>(needs_room_ ? POLLOUT : POLLIN)};
  poll(&wanted, 1, static_cast<int>(longest.count()));
}

void SocketStream::EndInput() const { shutdown(socket_, SHUT_RD); }

bool SocketStream::HasHungUp() const {
  pollfd wanted{.fd = socket_, .events = POLLRDHUP};
  return poll(&wanted, 1, 0) > 0;
}

}  // namespace orrery
