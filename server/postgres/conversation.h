#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/postgres/call.h"
#include "server/postgres/portal.h"
#include "server/postgres/shelf.h"
#include "server/postgres/statement.h"
#include "server/postgres/transaction_block.h"

namespace orrery::postgres {

/// What a connection keeps between its messages: statements, portals and a transaction.
class Conversation {
 public:
  /// `memory` is for the statements and portals of all connections.
  Conversation(Client& client, MemoryBudget& memory);
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;
  /// Rolls back its transaction and drops its temporary tables.
  ~Conversation();

  [[nodiscard]] Client& client() { return client_; }
  [[nodiscard]] Shelf<Statement>& statements() { return statements_; }
  [[nodiscard]] Shelf<Portal>& portals() { return portals_; }
  [[nodiscard]] TransactionBlock& block() { return block_; }

  /// The statements of `sql`, or one empty statement. Throws: Error.
  [[nodiscard]] std::vector<std::shared_ptr<Statement>> Parse(std::string_view sql);
  /// Gives the statement its `types`, unless it has them. Throws: Error.
  void Describe(Statement& statement);
  /// Counts a statement's syntax for as long as it lives. Throws: kResourceExhausted.
  void Keep(Statement& statement, std::string_view name);
  /// For what a statement or portal of this name holds. Throws: kResourceExhausted.
  [[nodiscard]] MemoryReservation Reserve(std::size_t bytes, std::string_view name);

  /// The request that has parsed or described what is about to run, or else a new one.
  [[nodiscard]] std::unique_ptr<Call> TakeCall();
  /// Ends that request, if no portal has taken it.
  void EndCall() { call_.reset(); }

  /// The text that the position of the next error counts in. May be null.
  std::shared_ptr<const std::string> sql_at_work;

 private:
  /// Runs `work` in the request that the next portal will take.
  void Prepare(std::string_view sql, const std::function<void(Call&)>& work);
  void ClosePortals(TransactionBlock::Outcome outcome, std::uint64_t since);
  [[nodiscard]] std::vector<KeptStatement> ListKept(KeptStatement::Kind kind) const;

  Client& client_;
  MemoryBudget memory_;
  TransactionBlock block_;
  Shelf<Statement> statements_;
  Shelf<Portal> portals_;
  std::unique_ptr<Call> call_;
};

}  // namespace orrery::postgres
