#include "server/postgres/dispatch.h"

#include <optional>
#include <utility>
#include <variant>

#include "server/postgres/commands/copies.h"
#include "server/postgres/commands/cursors.h"
#include "server/postgres/commands/named_statements.h"
#include "server/postgres/conversation.h"
#include "server/postgres/values/parameters.h"

namespace orrery::postgres {

StatementTypes DescribeStatement(Conversation& conversation, const Statement& statement,
                                 Call& call) {
  if (const ConnectionCommand* command = statement.prepared->parsed().connection_command()) {
    CommandContext context{conversation, statement, call};
    return std::visit(
        [&](const auto& body) -> StatementTypes {
          if constexpr (requires { DescribeCommand(body, context); }) {
            return DescribeCommand(body, context);
          }
          return {};
        },
        command->body);
  }
  std::vector<std::optional<Type>> declared;
  for (const Oid oid : statement.declared_types) {
    declared.push_back(DeclaredParameterType(oid));
  }
  return conversation.client().engine.Describe(*statement.prepared, call.activity(), declared);
}

Result RunStatement(Conversation& conversation, const Statement& statement,
                    std::vector<Value> parameters, Call& call) {
  const ParsedStatement& parsed = statement.prepared->parsed();
  if (const TransactionControl* control = parsed.control()) {
    return conversation.block().Control(*control, call);
  }
  if (const ConnectionCommand* command = parsed.connection_command()) {
    CommandContext context{conversation, statement, call, std::move(parameters)};
    return std::visit([&](const auto& body) { return RunCommand(body, context); }, command->body);
  }
  Result result = conversation.client().engine.Execute(*statement.prepared, {std::move(parameters)},
                                                       call.activity());
  if (parsed.writes && result.returns_rows && !conversation.block().is_open()) {
    call.NoteCommit();
  }
  if (const SessionCommand* command = parsed.session_command();
      command != nullptr && command->resets_all && command->discards_temporary_tables) {
    conversation.portals().EraseNamed();
    conversation.statements().EraseNamed();
  }
  return result;
}

std::vector<Format> FormatsOfSimpleQuery(Conversation& conversation, const Statement& statement) {
  const ConnectionCommand* command = statement.prepared->parsed().connection_command();
  const auto* fetch = command == nullptr ? nullptr : std::get_if<FetchRows>(&command->body);
  if (fetch == nullptr || !conversation.portals().Find(fetch->cursor)->is_binary_cursor) {
    return {};
  }
  return {Format::kBinary};
}

}  // namespace orrery::postgres
