#pragma once

#include <memory>
#include <vector>

#include "engine/api/result.h"
#include "engine/parse/connection_command.h"
#include "server/postgres/statement.h"

namespace orrery::postgres {

class Call;
class Conversation;

/// The circumstances of one `ConnectionCommand`, within `call.Run`.
struct CommandContext {
  Conversation& conversation;
  const Statement& statement;
  Call& call;
  /// None while it is only described.
  std::vector<Value> parameters;

  /// A statement within this one, with the same parameters.
  [[nodiscard]] Statement Part(const ParsedStatement& parsed) const {
    return {statement.sql, PreparedStatement(parsed), statement.declared_types};
  }
};

}  // namespace orrery::postgres
