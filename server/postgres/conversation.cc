#include "server/postgres/conversation.h"

#include <spdlog/spdlog.h>

#include <functional>
#include <utility>

#include "server/admission/statement_memory.h"
#include "server/postgres/dispatch.h"

namespace orrery::postgres {
namespace {

constexpr std::size_t kMaxStatements = 10'000;
constexpr std::size_t kMaxPortals = 1'000;
/// What has no name is replaced by the next, so while it is small it works with the budget full.
constexpr std::size_t kUncountedUnnamedBytes = std::size_t{64} << 10;
constexpr std::size_t kItemOverheadBytes = 1024;

}  // namespace

Conversation::Conversation(Client& client, MemoryBudget& memory)
    : client_(client),
      memory_(memory, {.cap = [&memory] { return memory.limit_bytes() / 2; }}),
      block_(client, std::bind_front(&Conversation::ClosePortals, this)),
      statements_({"prepared statement", kMaxStatements, sqlstate::kUndefinedStatement,
                   sqlstate::kDuplicateStatement}),
      portals_({"cursor", kMaxPortals, sqlstate::kUndefinedCursor, sqlstate::kDuplicateCursor}) {
  client_.session.list_kept = std::bind_front(&Conversation::ListKept, this);
}

Conversation::~Conversation() {
  call_.reset();
  portals_.Clear();
  try {
    client_.engine.EndSession(client_.session);
  } catch (const std::exception& error) {
    spdlog::warn("a closed connection's temporary tables stay for now: {}", error.what());
  }
}

std::vector<KeptStatement> Conversation::ListKept(KeptStatement::Kind kind) const {
  std::vector<KeptStatement> kept;
  if (kind == KeptStatement::Kind::kCursor) {
    for (const auto& [name, portal] : portals_.items()) {
      kept.push_back({name, std::string(portal->statement().text()), portal->is_held,
                      portal->is_binary_cursor, portal->is_scroll_cursor});
    }
  } else {
    for (const auto& [name, statement] : statements_.items()) {
      KeptStatement& one = kept.emplace_back(KeptStatement{name, std::string(statement->text())});
      one.is_from_sql = statement->is_from_sql;
      for (std::size_t place = 0; place < statement->declared_types.size(); ++place) {
        one.parameter_types.push_back(statement->types ? statement->ParameterType(place)
                                                       : statement->declared_types[place]);
      }
    }
  }
  std::erase_if(kept, [](const KeptStatement& one) { return one.name.empty(); });
  return kept;
}

void Conversation::Prepare(std::string_view sql, const std::function<void(Call&)>& work) {
  // It is out of reach of any portal that `work` starts, and ends here if that fails.
  std::unique_ptr<Call> call = TakeCall();
  call->Run([&] {
    call->Admit(sql);
    work(*call);
  });
  if (client_.running == nullptr) {
    call_ = std::move(call);
  }
}

std::unique_ptr<Call> Conversation::TakeCall() {
  return call_ ? std::move(call_) : std::make_unique<Call>(client_);
}

std::vector<std::shared_ptr<Statement>> Conversation::Parse(std::string_view sql) {
  const auto kept = sql_at_work = std::make_shared<const std::string>(sql);
  std::vector<std::shared_ptr<Statement>> statements;
  Prepare(sql, [&](Call&) {
    for (ParsedStatement& parsed : ParseSql(sql)) {
      statements.push_back(std::make_shared<Statement>(kept, PreparedStatement(std::move(parsed))));
    }
  });
  if (statements.empty()) {
    statements.push_back(std::make_shared<Statement>(kept));
  }
  return statements;
}

void Conversation::Describe(Statement& statement) {
  if (statement.types) {
    return;
  }
  // Others have nothing to tell, and may name what the statements before them have yet to create.
  if (!statement.returns_rows() &&
      (!statement.prepared || statement.prepared->parameter_count() == 0)) {
    statement.types.emplace();
    return;
  }
  sql_at_work = statement.sql;
  Prepare(statement.text(),
          [&](Call& call) { statement.types = DescribeStatement(*this, statement, call); });
}

void Conversation::Keep(Statement& statement, std::string_view name) {
  // About half of what parsing takes is freed again.
  std::size_t bytes = StatementMemoryBytes(*statement.sql) / 2 +
                      statement.declared_types.size() * (sizeof(Oid) + sizeof(Type));
  if (statement.types) {
    for (const Field& field : statement.types->schema) {
      bytes += sizeof field + field.name.size();
    }
  }
  statement.memory = Reserve(bytes, name);
}

MemoryReservation Conversation::Reserve(std::size_t bytes, std::string_view name) {
  MemoryReservation reservation(memory_, "A prepared statement");
  if ((!name.empty() || bytes > kUncountedUnnamedBytes) &&
      !reservation.TryResize(bytes + kItemOverheadBytes)) {
    Fail(sqlstate::kOutOfMemory,
         "There is no memory for {} more bytes of prepared statements and parameters. Close some "
         "statements, or raise --memory-limit.",
         bytes + kItemOverheadBytes);
  }
  return reservation;
}

void Conversation::ClosePortals(TransactionBlock::Outcome outcome, std::uint64_t since) {
  portals_.EraseIf([&](Portal& portal) {
    portal.has_outlived_transaction |=
        portal.is_held && outcome == TransactionBlock::Outcome::kCommitted;
    return !portal.has_outlived_transaction && portal.moment() >= since;
  });
}

}  // namespace orrery::postgres
