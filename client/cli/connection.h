#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

#include "client/cli/options.h"
#include "client/cli/private_daemon.h"
#include "client/library/client.h"

namespace orrery::cli {

/// The server that a command talks to, and the settings of each call.
class Connection {
 public:
  Connection(const ConnectionOptions& options, Reads reads);

  [[nodiscard]] const Client& client() const { return client_; }
  [[nodiscard]] const QueryOptions& query_options() const { return query_options_; }
  [[nodiscard]] const CallOptions& call_options() const { return query_options_.call; }
  [[nodiscard]] absl::TimeZone zone() const { return zone_; }

  /// Nothing if there is no such table.
  [[nodiscard]] std::optional<TableDescription> FindTable(const std::string& name) const;

 private:
  absl::TimeZone zone_;
  QueryOptions query_options_;
  std::optional<PrivateDaemon> daemon_;
  Client client_;
};

}  // namespace orrery::cli
