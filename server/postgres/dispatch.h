#pragma once

#include <vector>

#include "engine/api/result.h"
#include "server/postgres/statement.h"

// Who carries out a statement: the engine, or the connection itself. Both functions are for a
// statement that is not empty, within `call.Run`, and throw Error.

namespace orrery::postgres {

class Call;
class Conversation;

[[nodiscard]] StatementTypes DescribeStatement(Conversation& conversation,
                                               const Statement& statement, Call& call);

[[nodiscard]] Result RunStatement(Conversation& conversation, const Statement& statement,
                                  std::vector<Value> parameters, Call& call);

}  // namespace orrery::postgres
