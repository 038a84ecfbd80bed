#include "server/access/access_options.h"

#include <absl/strings/numbers.h>
#include <arpa/inet.h>

#include <cstdint>

#include "proto/types/error.h"

namespace orrery {
namespace {

bool IsLoopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

}  // namespace

void AccessOptions::Check() const {
  if (is_unix_socket()) {
    return;
  }
  const std::size_t colon = listen.rfind(':');
  std::uint32_t port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(listen.substr(colon + 1), &port) || port > UINT16_MAX) {
    Fail(ErrorCode::kInvalidArgument, "--listen takes HOST:PORT or unix:PATH, not \"{}\".", listen);
  }
  const bool has_credentials = !tokens.empty() || !tls_client_ca.empty();
  if (!IsLoopback(host()) && !insecure && (tls_certificate.empty() || !has_credentials)) {
    Fail(ErrorCode::kInvalidArgument,
         "Other machines can reach {}, so it needs TLS (--tls-cert and --tls-key) and credentials "
         "(--tokens or --tls-client-ca). On a network that you trust, --insecure goes without.",
         listen);
  }
}

}  // namespace orrery
