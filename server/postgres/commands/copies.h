#pragma once

#include "server/postgres/commands/command_context.h"

// Each of these carries all of its data before it returns.

namespace orrery::postgres {

[[nodiscard]] Result RunCommand(const CopyIn& copy, CommandContext& context);
[[nodiscard]] Result RunCommand(const CopyOut& copy, CommandContext& context);

[[nodiscard]] StatementTypes DescribeCommand(const CopyOut& copy, CommandContext& context);

}  // namespace orrery::postgres
