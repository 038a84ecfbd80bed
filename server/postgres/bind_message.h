#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "server/postgres/messages.h"
#include "server/postgres/statement.h"
#include "server/postgres/values/format.h"

namespace orrery::postgres {

class Conversation;

struct BindMessage {
  /// Points into the message.
  std::string_view portal;
  std::shared_ptr<Statement> statement;
  std::vector<Value> parameters;
  std::vector<Format> result_formats;
  /// For the parameters.
  MemoryReservation memory;
};

/// Finds the statement, and decodes the parameters. Throws: Error.
[[nodiscard]] BindMessage ReadBind(MessageReader message, Conversation& conversation);

}  // namespace orrery::postgres
