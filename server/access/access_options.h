#pragma once

#include <string>

namespace orrery {

/// Where the daemon listens, and who may call it. The strings after `listen` are paths, or empty.
struct AccessOptions {
  std::string listen = "127.0.0.1:7654";
  std::string tokens;
  std::string tls_certificate;
  std::string tls_key;
  std::string tls_client_ca;
  bool insecure = false;

  /// Throws: kInvalidArgument if the address is malformed, or if other machines could reach it
  /// without both TLS and credentials and `insecure` is not set.
  void Check() const;
};

}  // namespace orrery
