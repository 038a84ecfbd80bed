#pragma once

#include <absl/time/time.h>

#include <string>

#include <optional>
#include "proto/flight/type_mapping.h"
#include "server/grpc/rpc.h"

namespace orrery::flight {

/// A Flight RPC that has passed the gate, with the settings in its headers.
struct Call {
  /// Throws: kInvalidArgument for a header of Orrery's that is unknown or has a bad value.
  Call(Request& rpc, grpc::ServerContext& context);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// For a command that names a transaction. An empty id leaves that of the cookie.
  void Join(const std::string& transaction_id);
  /// After SQL has begun or ended a transaction. Requires: no response has been sent.
  void SetCookie();
  /// After what may have changed settings or temporary tables. Requires: the same.
  void SetSessionCookie();

  [[nodiscard]] Activity& activity() const { return rpc.activity(); }
  [[nodiscard]] Session& session() const { return rpc.activity().session(); }
  [[nodiscard]] const std::string& caller() const { return rpc.activity().caller().name; }

  [[nodiscard]] ArrowSchema ResultSchema(const Schema& schema) const;
  [[nodiscard]] ArrowField ParameterField(const Field& parameter) const;

  Request& rpc;
  grpc::ServerContext& context;
  ResultTypes result_types = ResultTypes::kExact;
  /// The JDBC driver reads and binds an instant as a time on Java's wall clock, whose zone it does
  /// not tell. Its instants are right only if the request names that zone, and we use it too.
  bool uses_wall_clock = false;
  bool is_adbc = false;
  /// What the client's cookies will hold after this call.
  std::optional<std::string> cookie;
  std::string session_cookie{kNewSession};
};

}  // namespace orrery::flight
