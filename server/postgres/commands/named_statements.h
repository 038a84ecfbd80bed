#pragma once

#include "server/postgres/commands/command_context.h"

// PREPARE and a Parse message give names to the same kind of statement.

namespace orrery::postgres {

[[nodiscard]] Result RunCommand(const PrepareNamed& prepare, CommandContext& context);
[[nodiscard]] Result RunCommand(const ExecuteNamed& execute, CommandContext& context);
[[nodiscard]] Result RunCommand(const Deallocate& deallocate, CommandContext& context);

[[nodiscard]] StatementTypes DescribeCommand(const ExecuteNamed& execute, CommandContext& context);

}  // namespace orrery::postgres
