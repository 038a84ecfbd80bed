#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "engine/api/result.h"
#include "server/postgres/client.h"
#include "server/postgres/statement.h"

namespace orrery::postgres {

/// The session's transaction, as the protocol has it. Statements that come together, in one Query
/// or before one Sync, share an implicit transaction. One that comes alone needs none.
class TransactionBlock {
 public:
  enum class Outcome { kCommitted, kRolledBack };

  /// `on_end` hears what became of the work since a `moment`: all of it, or all since a savepoint.
  /// It also hears of the end of a statement that ran alone.
  TransactionBlock(Client& client, std::function<void(Outcome, std::uint64_t since)> on_end)
      : client_(client), on_end_(std::move(on_end)) {}

  /// For ReadyForQuery.
  [[nodiscard]] char status() const;
  [[nodiscard]] bool is_open() const;
  [[nodiscard]] bool is_implicit() const { return is_implicit_ && is_open(); }

  /// Grows with each savepoint.
  [[nodiscard]] std::uint64_t moment() const { return moment_; }

  /// Throws: if an earlier statement has failed, unless this one ends or mends the transaction.
  void CheckAccepts(const Statement& statement) const;
  /// Before a statement that others follow.
  void BeginImplicit(const Statement& statement, Call& call);
  /// BEGIN, COMMIT and their kin.
  [[nodiscard]] Result Control(const TransactionControl& control, Call& call);

  /// After the last statement that came together. Throws: if the commit fails.
  void Finish();
  /// After any error.
  void NoteFailure();

 private:
  void NoteEnd(Outcome outcome);
  void Warn(ErrorKind kind, const char* message);
  [[nodiscard]] Result Begin(const TransactionControl& control, Activity& activity);
  [[nodiscard]] Result End(TransactionControl::Kind kind, Activity& activity);

  Client& client_;
  const std::function<void(Outcome, std::uint64_t)> on_end_;
  std::uint64_t moment_ = 0;
  std::vector<std::pair<std::string, std::uint64_t>> savepoints_;
  /// These mean nothing while no transaction is open.
  bool is_implicit_ = false;
  bool has_failed_ = false;
};

}  // namespace orrery::postgres
