#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "proto/types/value.h"

namespace orrery {

/// Each field holds PEM text, not a path.
struct TlsOptions {
  std::string root_certificates;  ///< Empty means those of the system.
  std::string certificate;        ///< With `private_key`, for mutual TLS.
  std::string private_key;
};

struct ClientOptions {
  /// `HOST:PORT` or `unix:PATH`.
  std::string address = "127.0.0.1:7654";
  std::string token;
  /// Without it, the connection is plain text.
  std::optional<TlsOptions> tls;
};

struct CallOptions {
  /// For the whole call, including reading its result. Past it, the call throws kDeadlineExceeded.
  std::optional<std::chrono::milliseconds> timeout;
  /// A stop request, from any thread, ends the work on the server; the call throws kCancelled.
  std::stop_token stop;
};

struct QueryOptions {
  /// The values of `$1`, `$2` and so on. Text takes the type of its context, as a literal does.
  std::vector<Value> parameters;
  /// An IANA name such as `Europe/Paris`. Empty means UTC.
  std::string time_zone;
  CallOptions call;
};

}  // namespace orrery
