#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/api/statement.h"
#include "proto/types/postgres_oids.h"
#include "proto/types/statement_types.h"
#include "runtime/memory_budget.h"

namespace orrery::postgres {

/// One statement of a Query or a Parse message.
struct Statement {
  /// All of the message's text, in which errors have their positions.
  std::shared_ptr<const std::string> sql;
  /// Nothing if that holds no statement.
  std::optional<PreparedStatement> prepared;
  /// One for each parameter; 0 where the client leaves the type open.
  std::vector<Oid> declared_types;
  /// Once it has been described. The client may rely on this from then on.
  std::optional<StatementTypes> types;
  std::optional<MemoryReservation> memory;
  /// Made by PREPARE.
  bool is_from_sql = false;

  /// Its own part of `sql`.
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] bool returns_rows() const { return prepared && prepared->returns_rows(); }
  /// The declared type, or else the inferred one. Requires: it has either.
  [[nodiscard]] Oid ParameterType(std::size_t parameter) const;
};

/// Whether a client would read their columns alike.
[[nodiscard]] bool HaveSameWireTypes(const Schema& left, const Schema& right);

}  // namespace orrery::postgres
