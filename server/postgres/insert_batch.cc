#include "server/postgres/insert_batch.h"

#include <variant>

#include "engine/parse/ast.h"
#include "server/postgres/bind_message.h"
#include "server/postgres/command_tag.h"

namespace orrery::postgres {
namespace {

/// Each execution of such a statement inserts the same number of rows, and answers no more.
bool IsPlainInsert(const Statement& statement) {
  const auto* insert = std::get_if<ast::Insert>(&statement.prepared->parsed().tree->body);
  return insert != nullptr && insert->rows && !insert->on_conflict && insert->returning.empty() &&
         std::holds_alternative<ast::Values>(insert->rows->body) && !insert->rows->limit &&
         !insert->rows->offset;
}

}  // namespace

std::optional<std::string> InsertBatch::Execute(const Portal& portal) {
  if (unanswered_ == 0 && !has_failed_ && IsPlainInsert(portal.statement())) {
    if (const auto parameter_sets = ParametersAhead(portal); parameter_sets.size() > 1) {
      Run(portal.statement(), parameter_sets);
    }
  }
  if (unanswered_ == 0) {
    return std::nullopt;
  }
  --unanswered_;
  return tag_;
}

void InsertBatch::Reset() {
  unanswered_ = 0;
  has_failed_ = false;
}

std::vector<std::vector<Value>> InsertBatch::ParametersAhead(const Portal& portal) {
  using namespace std::string_view_literals;
  std::vector<std::vector<Value>> sets;
  std::optional<std::vector<Value>> bound;
  conversation_.client().channel.LookAhead([&](const Message& message) {
    if (message.type == 'B' && !bound) {
      try {
        BindMessage bind = ReadBind(MessageReader(message.body), conversation_);
        if (bind.portal.empty() && bind.statement.get() == &portal.statement()) {
          bound = std::move(bind.parameters);
        }
      } catch (const Error&) {
        return false;  // It fails again in its turn.
      }
      return bound.has_value();
    }
    if (message.type == 'E' && bound && message.body.starts_with('\0')) {
      sets.push_back(*std::exchange(bound, std::nullopt));
      return true;
    }
    return message.type == 'D' && message.body == "P\0"sv;
  });
  if (!sets.empty()) {
    sets.insert(sets.begin(), portal.parameters());
  }
  for (std::vector<Value>& parameters : sets) {
    parameters.resize(portal.statement().prepared->parameter_count());
  }
  return sets;
}

void InsertBatch::Run(const Statement& statement,
                      const std::vector<std::vector<Value>>& parameter_sets) {
  using Kind = TransactionControl::Kind;
  Engine& engine = conversation_.client().engine;
  const std::unique_ptr<Call> call = conversation_.TakeCall();
  call->Run([&] {
    call->Admit(statement.text());
    conversation_.block().BeginImplicit(statement, *call);
    Activity& activity = call->activity();
    engine.Control({Kind::kSavepoint},
                   activity);  // No client can give a savepoint this empty name.
    try {
      const std::uint64_t rows = engine.ExecuteMany(*statement.prepared, parameter_sets, activity);
      tag_ = CommandTag(statement, {.tag = "INSERT", .rows_affected = rows / parameter_sets.size()},
                        0);
      unanswered_ = parameter_sets.size();
    } catch (const Error& error) {
      activity.cancellation().Check();
      if (error.code() == ErrorCode::kConflict) {
        throw;
      }
      engine.Control({Kind::kRollbackTo}, activity);
      has_failed_ = true;
    }
    engine.Control({Kind::kRelease}, activity);
  });
}

}  // namespace orrery::postgres
