#pragma once

#include <vector>

#include "engine/api/result.h"
#include "server/postgres/statement.h"
#include "server/postgres/values/format.h"

// Who carries out a statement: the engine, or the connection itself. These functions are for a
// statement that is not empty, within `call.Run`, and throw Error.

namespace orrery::postgres {

class Call;
class Conversation;

[[nodiscard]] StatementTypes DescribeStatement(Conversation& conversation,
                                               const Statement& statement, Call& call);

[[nodiscard]] Result RunStatement(Conversation& conversation, const Statement& statement,
                                  std::vector<Value> parameters, Call& call);

/// Text, unless it fetches from a BINARY cursor. It needs no call.
[[nodiscard]] std::vector<Format> FormatsOfSimpleQuery(Conversation& conversation,
                                                       const Statement& statement);

}  // namespace orrery::postgres
