#pragma once

#include "server/postgres/commands/command_context.h"

// A cursor is a portal with a name, whether DECLARE or a Bind message made it.

namespace orrery::postgres {

[[nodiscard]] Result RunCommand(const DeclareCursor& declare, CommandContext& context);
[[nodiscard]] Result RunCommand(const FetchRows& fetch, CommandContext& context);
[[nodiscard]] Result RunCommand(const CloseCursor& close, CommandContext& context);

[[nodiscard]] StatementTypes DescribeCommand(const DeclareCursor& declare, CommandContext& context);
[[nodiscard]] StatementTypes DescribeCommand(const FetchRows& fetch, CommandContext& context);

}  // namespace orrery::postgres
