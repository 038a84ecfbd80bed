#pragma once

// Internal to the library: which of a client's servers a call goes to.

#include <functional>
#include <memory>
#include <string_view>

#include "client/library/call.h"

namespace orrery::transport {

enum class Purpose {
  kRead,  ///< Any server will do, and the call may be repeated.
  /// It may write. It is sent once: to the primary or, if none is up, to a replica, which refuses
  /// it if it does.
  kStatement,
  kWrite,  ///< It is sent once, to the primary.
  kLetGo,  ///< It gives up what the session holds, which any server can confirm.
};

/// Errs towards kStatement, which is safe for any SQL.
[[nodiscard]] Purpose PurposeOf(std::string_view sql);

/// Calls `attempt` with one server after another, while it throws kUnavailable and may be repeated.
void Send(const std::shared_ptr<const Connection>& connection, Purpose purpose,
          const CallOptions& options, const std::function<void(const Route&)>& attempt);

/// For a call that is sent once.
[[nodiscard]] Route RouteToPrimary(const std::shared_ptr<const Connection>& connection,
                                   const CallOptions& options);

/// Asks for the commit of a write whose call has not ended yet.
void FetchCommit(const Route& route);

}  // namespace orrery::transport
