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

/// What a client with several servers reads.
enum class Reads {
  kOwnWrites,    ///< At least its own last commit. It passes over a replica that stays behind.
  kAnyAge,       ///< Whatever the first server that is up has.
  kPrimaryOnly,  ///< For a program that writes according to what it has read.
};

struct ClientOptions {
  /// `HOST:PORT` or `unix:PATH`. For a primary and its replicas, several with commas between.
  std::string address = "127.0.0.1:7654";
  std::string token;
  /// Without it, the connection is plain text.
  std::optional<TlsOptions> tls;
  Reads reads = Reads::kOwnWrites;
};

struct CallOptions {
  /// For the whole call, including reading its result. Past it, the call throws kDeadlineExceeded.
  std::optional<std::chrono::milliseconds> timeout;
  /// A stop request, from any thread, ends the work on the server; the call throws kCancelled.
  std::stop_token stop;
  /// Another client's `last_commit`, which a replica then waits for.
  std::string min_commit;
};

struct QueryOptions {
  /// The values of `$1`, `$2` and so on. Text takes the type of its context, as a literal does.
  std::vector<Value> parameters;
  /// An IANA name such as `Europe/Paris`. Empty means UTC.
  std::string time_zone;
  CallOptions call;
};

}  // namespace orrery
