#pragma once

#include <absl/time/time.h>

#include <memory>
#include <optional>
#include <string>

#include "client/sources/database/replication/pgoutput.h"

namespace orrery::sources {

class PostgresConnection;

/// A replication connection that reads a slot, through the publication of the same name.
/// Calls throw Error: kUnavailable if the connection is lost.
class ChangeStream {
 public:
  /// Brings the transactions whose commits start at `start` or later.
  /// Requires: nobody else reads the slot.
  ChangeStream(const std::string& url, const std::string& slot, Lsn start);
  ~ChangeStream();

  /// Nothing, if none comes within `wait`. Its views last until the next call.
  [[nodiscard]] std::optional<pgoutput::Message> Next(absl::Duration wait);
  /// Lets the source forget its log before `end`.
  void Confirm(Lsn end);

 private:
  std::unique_ptr<PostgresConnection> connection_;
  std::string message_;
};

}  // namespace orrery::sources
