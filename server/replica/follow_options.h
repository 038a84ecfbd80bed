#pragma once

#include <cstdint>
#include <string>

namespace orrery {

/// Which server a replica follows, and how it gets in. The other strings are paths, or empty.
struct FollowOptions {
  /// `HOST:PORT` or `unix:PATH`. Empty for a primary.
  std::string primary;
  std::string token_file;
  std::string tls_ca;
  std::string tls_certificate;
  std::string tls_key;
  std::uint32_t max_lag_seconds = 10;
};

}  // namespace orrery
