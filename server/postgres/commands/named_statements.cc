#include "server/postgres/commands/named_statements.h"

#include <algorithm>
#include <utility>

#include "proto/types/sql_states.h"
#include "server/postgres/conversation.h"
#include "server/postgres/dispatch.h"
#include "server/postgres/values/parameters.h"

namespace orrery::postgres {
namespace {

std::shared_ptr<Statement> StatementToExecute(const ExecuteNamed& execute,
                                              CommandContext& context) {
  std::shared_ptr<Statement> named = context.conversation.statements().Find(execute.name);
  if (!named->prepared || named->prepared->parsed().connection_command() != nullptr) {
    Fail(ErrorCode::kUnsupported, "EXECUTE cannot run \"{}\". Send its text.", execute.name);
  }
  if (const std::size_t count = named->declared_types.size(); count != execute.argument_count) {
    Fail(sqlstate::kSyntaxError, "\"{}\" has {} parameter{}, but EXECUTE gives {}.", execute.name,
         count, count == 1 ? "" : "s", execute.argument_count);
  }
  return named;
}

/// Those that come as text are read as a client's would be. That way a numeric keeps its decimals.
Statement ArgumentsFor(const Statement& named, const ExecuteNamed& execute,
                       const CommandContext& context) {
  std::vector<Type> types;
  for (std::size_t index = 0; index < execute.argument_count; ++index) {
    const Type type = DeclaredParameterType(named.ParameterType(index)).value_or(kTextType);
    types.push_back(type.element().id == TypeId::kNumeric ? kTextType : type);
  }
  return context.Part(execute.ArgumentsAs(types));
}

}  // namespace

Result RunCommand(const PrepareNamed& prepare, CommandContext& context) {
  Conversation& conversation = context.conversation;
  const auto named = std::make_shared<Statement>(context.Part(prepare.statement));
  named->is_from_sql = true;
  named->declared_types.clear();
  if (prepare.types) {
    for (const Field& field :
         DescribeStatement(conversation, context.Part(*prepare.types), context.call).schema) {
      named->declared_types.push_back(OidOf(field.type));
    }
  }
  named->declared_types.resize(
      std::max(named->declared_types.size(), prepare.statement.parameter_count));
  named->types = DescribeStatement(conversation, *named, context.call);
  conversation.Keep(*named, prepare.name);
  conversation.statements().Add(prepare.name, named);
  return {"PREPARE"};
}

Result RunCommand(const ExecuteNamed& execute, CommandContext& context) {
  const std::shared_ptr<Statement> named = StatementToExecute(execute, context);
  std::vector<Value> values;
  if (execute.argument_count > 0) {
    const Batch row = *RunStatement(context.conversation, ArgumentsFor(*named, execute, context),
                                    std::move(context.parameters), context.call)
                           .next();
    for (const Column& column : row.columns) {
      Value value = column.ValueAt(0);
      if (value.type() == kTextType) {
        value = DecodeParameter(
            value.is_null() ? std::nullopt : std::optional(value.As<std::string_view>()),
            named->ParameterType(values.size()), Format::kText,
            context.call.activity().session().zone);
      }
      values.push_back(std::move(value));
    }
  }
  values.resize(named->prepared->parameter_count());
  try {
    return RunStatement(context.conversation, *named, std::move(values), context.call);
  } catch (const Error& error) {
    throw Error(error.kind(), error.what());  // Its position is in another text.
  }
}

Result RunCommand(const Deallocate& deallocate, CommandContext& context) {
  Shelf<Statement>& statements = context.conversation.statements();
  if (!deallocate.name) {
    statements.EraseNamed();
    return {"DEALLOCATE ALL"};
  }
  static_cast<void>(statements.Find(*deallocate.name));
  statements.Erase(*deallocate.name);
  return {"DEALLOCATE"};
}

StatementTypes DescribeCommand(const ExecuteNamed& execute, CommandContext& context) {
  const std::shared_ptr<Statement> named = StatementToExecute(execute, context);
  StatementTypes types = *named->types;
  types.parameter_types.clear();
  if (execute.arguments.parameter_count > 0) {
    types.parameter_types = DescribeStatement(context.conversation,
                                              ArgumentsFor(*named, execute, context), context.call)
                                .parameter_types;
  }
  return types;
}

}  // namespace orrery::postgres
