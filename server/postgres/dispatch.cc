#include "server/postgres/dispatch.h"

#include <optional>
#include <utility>

#include "server/postgres/conversation.h"
#include "server/postgres/values/parameters.h"

namespace orrery::postgres {

StatementTypes DescribeStatement(Conversation& conversation, const Statement& statement,
                                 Call& call) {
  std::vector<std::optional<Type>> declared;
  for (const Oid oid : statement.declared_types) {
    declared.push_back(DeclaredParameterType(oid));
  }
  return conversation.client().engine.Describe(*statement.prepared, call.activity(), declared);
}

Result RunStatement(Conversation& conversation, const Statement& statement,
                    std::vector<Value> parameters, Call& call) {
  if (const TransactionControl* control = statement.prepared->parsed().control()) {
    return conversation.block().Control(*control, call);
  }
  return conversation.client().engine.Execute(*statement.prepared, {std::move(parameters)},
                                              call.activity());
}

}  // namespace orrery::postgres
