#include "server/access/address.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include <charconv>

#include "proto/types/error.h"

namespace orrery {
namespace {

constexpr std::string_view kUnixScheme = "unix:";

}  // namespace

Address Address::Parse(std::string_view text) {
  if (text.starts_with(kUnixScheme)) {
    const std::string_view path = text.substr(kUnixScheme.size());
    if (path.empty() || path.size() >= sizeof(sockaddr_un::sun_path)) {
      Fail(ErrorCode::kInvalidArgument, "The path of a Unix socket takes 1 to {} bytes: \"{}\".",
           sizeof(sockaddr_un::sun_path) - 1, path);
    }
    return {.unix_path = std::string(path)};
  }
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  Address address{.host = std::string(host)};
  const char* end = text.data() + text.size();
  if (colon == std::string_view::npos || host.empty() ||
      host.find_first_of(", /") != std::string_view::npos ||
      std::from_chars(text.data() + colon + 1, end, address.port) !=
          std::from_chars_result{end, {}}) {
    Fail(ErrorCode::kInvalidArgument, "An address is HOST:PORT or unix:PATH, not \"{}\".", text);
  }
  return address;
}

bool Address::is_local() const {
  in_addr number{};
  return host.empty() || host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &number) == 1 &&
          ntohl(number.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

std::string Address::ToString() const {
  if (host.empty()) {
    return std::string(kUnixScheme) + unix_path;
  }
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace orrery
