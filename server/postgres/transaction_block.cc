#include "server/postgres/transaction_block.h"

#include "engine/api/engine.h"
#include "engine/system/setting_definitions.h"
#include "proto/types/sql_states.h"
#include "server/postgres/call.h"
#include "server/postgres/responses.h"

namespace orrery::postgres {

using ControlKind = TransactionControl::Kind;

bool TransactionBlock::is_open() const {
  const Session& session =
      client_.running != nullptr ? client_.running->activity().session() : client_.session;
  return !session.transaction_id.empty();
}

char TransactionBlock::status() const {
  if (!is_open()) {
    return 'I';
  }
  return has_failed_ ? 'E' : 'T';
}

void TransactionBlock::CheckAccepts(const Statement& statement) const {
  if (status() != 'E' || !statement.prepared) {
    return;
  }
  const TransactionControl* control = statement.prepared->parsed().control();
  if (control == nullptr ||
      (control->kind != ControlKind::kCommit && control->kind != ControlKind::kRollback &&
       control->kind != ControlKind::kRollbackTo)) {
    Fail(sqlstate::kFailedTransaction,
         "An earlier statement of this transaction has failed. Send ROLLBACK, or ROLLBACK TO a "
         "savepoint.");
  }
}

void TransactionBlock::BeginImplicit(const Statement& statement, Call& call) {
  const ParsedStatement& parsed = statement.prepared->parsed();
  const SessionCommand* command = parsed.session_command();
  // Pools send DISCARD ALL ahead of the next user's statement, and it takes no transaction.
  if (is_open() || parsed.control() != nullptr ||
      (command != nullptr && command->resets_all && command->discards_temporary_tables)) {
    return;
  }
  client_.engine.Control({ControlKind::kBegin}, call.activity());
  is_implicit_ = true;
  has_failed_ = false;
}

Result TransactionBlock::Control(const TransactionControl& control, Call& call) {
  if (control.kind == ControlKind::kBegin) {
    return Begin(control, call.activity());
  }
  if (control.kind == ControlKind::kCommit || control.kind == ControlKind::kRollback) {
    return End(control.kind, call.activity());
  }
  if (!is_open() || is_implicit_) {
    Fail(sqlstate::kNoActiveTransaction, "Savepoints belong in a transaction. Send BEGIN first.");
  }
  client_.engine.Control(control, call.activity());
  has_failed_ = false;
  if (control.kind == ControlKind::kSavepoint) {
    savepoints_.emplace_back(control.savepoint, ++moment_);
    return {"SAVEPOINT"};
  }
  while (savepoints_.back().first != control.savepoint) {  // The engine has found it.
    savepoints_.pop_back();
  }
  if (control.kind == ControlKind::kRelease) {
    savepoints_.pop_back();
    return {"RELEASE"};
  }
  on_end_(Outcome::kRolledBack, savepoints_.back().second);
  return {"ROLLBACK"};
}

void TransactionBlock::NoteEnd(Outcome outcome) {
  savepoints_.clear();
  on_end_(outcome, 0);
}

Result TransactionBlock::Begin(const TransactionControl& control, Activity& activity) {
  if (!is_open()) {
    client_.engine.Control(control, activity);
  } else if (!is_implicit_) {
    Warn(sqlstate::kActiveTransaction, "A transaction is already in progress.");
  } else if (control.is_read_only) {
    const PreparedStatement set(*control.is_read_only ? "SET TRANSACTION READ ONLY"
                                                      : "SET TRANSACTION READ WRITE");
    static_cast<void>(client_.engine.Execute(set, {}, activity));
  }
  is_implicit_ = false;
  has_failed_ = false;
  return {"BEGIN"};
}

Result TransactionBlock::End(ControlKind kind, Activity& activity) {
  const bool commits = kind == ControlKind::kCommit && status() != 'E';
  if (!is_open() || is_implicit_) {
    Warn(sqlstate::kNoActiveTransaction, "There is no transaction in progress.");
  }
  client_.engine.Control({commits ? ControlKind::kCommit : ControlKind::kRollback}, activity);
  NoteEnd(commits ? Outcome::kCommitted : Outcome::kRolledBack);
  return {commits ? "COMMIT" : "ROLLBACK"};
}

void TransactionBlock::Warn(ErrorKind kind, const char* message) {
  if (client_.session.in_force.Get(kMessageLevelSetting) != "error") {
    WriteWarning(Error(kind, message), client_.channel.out());
  }
}

void TransactionBlock::Finish() {
  if (is_implicit()) {
    Call call(client_);
    call.Run([&] {
      call.Admit("COMMIT");
      client_.engine.Control({ControlKind::kCommit}, call.activity());
    });
  }
  if (!is_open()) {
    NoteEnd(Outcome::kCommitted);
  }
}

void TransactionBlock::NoteFailure() {
  if (is_implicit()) {
    client_.engine.RollBack(client_.session);
  }
  if (is_open()) {
    has_failed_ = true;
    client_.engine.NoteFailure(client_.session);
  } else {
    NoteEnd(Outcome::kRolledBack);
  }
}

}  // namespace orrery::postgres
