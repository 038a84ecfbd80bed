#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "engine/api/engine.h"
#include "proto/flight/flight_sql.pb.h"
#include "server/flight/statement_store.h"
#include "server/flight/streams.h"

namespace orrery::flight {

/// What GetFlightInfo answers.
struct Offer {
  ArrowSchema schema;
  std::string ticket;
  std::optional<std::uint64_t> row_count;
  /// Of the schema.
  std::map<std::string, std::string> metadata;
};

/// The Flight SQL commands that run SQL, prepared or not.
///
/// Thread safety: safe.
class Statements {
 public:
  explicit Statements(Engine& engine);

  [[nodiscard]] protocol::sql::ActionCreatePreparedStatementResult Prepare(Call& call,
                                                                           StoredStatement stored);
  [[nodiscard]] StoredStatement FindPrepared(Call& call, const std::string& handle);
  void Bind(Call& call, const std::string& handle, Upload& parameters);
  void Close(Call& call, const std::string& handle);

  /// Runs nothing.
  [[nodiscard]] ArrowSchema Describe(Call& call, const StoredStatement& stored);

  /// Gives a query a ticket. A statement that writes runs at once, since its client may never
  /// fetch the result, which is empty without RETURNING.
  [[nodiscard]] Offer Submit(Call& call, StoredStatement stored);
  /// Gives a query a ticket whose handle the client chose.
  void KeepTicket(Call& call, const std::string& handle, StoredStatement query);
  /// Runs the query of a ticket, and uses the ticket up.
  void Fetch(Call& call, const std::string& handle, Download& download);

  /// These return the number of rows affected.
  std::uint64_t Update(Call& call, const StoredStatement& stored);
  std::uint64_t UpdatePrepared(Call& call, const std::string& handle, Upload& parameters);

 private:
  static void Admit(Call& call, const StoredStatement& stored);
  ArrowSchema SchemaOf(Call& call, const PreparedStatement& statement,
                       const ParameterSets& parameters);
  Result Write(Call& call, const PreparedStatement& statement, const ParameterSets& parameters);

  Engine& engine_;
  StatementStore prepared_;
  StatementStore tickets_;
};

}  // namespace orrery::flight
