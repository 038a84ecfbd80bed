#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/connection.h"

namespace orrery::cli {

/// The statements of an import, inside the connection's open transaction.
class ImportSession {
 public:
  using TextRows = std::vector<std::vector<std::string>>;

  explicit ImportSession(const Connection& connection) : connection_(connection) {}

  [[nodiscard]] const Connection& connection() const { return connection_; }

  /// Returns how many rows it changed.
  std::uint64_t Execute(const std::string& sql, std::vector<Value> parameters = {}) const;
  /// Runs a change of definition, and prints it.
  void Define(const std::string& sql) const;
  /// If the statement is refused, returns why, and the transaction goes on without it.
  [[nodiscard]] std::optional<Error> Try(const std::string& sql) const;

  /// NULL is empty text.
  [[nodiscard]] TextRows Rows(const std::string& query) const;
  /// The same outside the transaction, which then does not depend on what it read.
  [[nodiscard]] TextRows CommittedRows(const std::string& query) const;
  /// `rows` is what follows FROM.
  [[nodiscard]] std::uint64_t Count(const std::string& rows) const;

  /// Every permanent table and view.
  [[nodiscard]] std::vector<TableDescription> Tables() const;

  /// A temporary table with the rows of `query`, which lasts until the commit at most.
  [[nodiscard]] TableDescription CreateScratch(const std::string& query) const;
  void Drop(const TableDescription& scratch) const;

  /// Keeps the transaction from timing out during `work`, which must not use it.
  void WhileIdle(const std::function<void()>& work) const;

 private:
  const Connection& connection_;
};

/// The fault lies in the statement or the rows, and not in the server or the way to it.
[[nodiscard]] bool IsRefusal(ErrorCode code);

/// Writes a statement to standard output, as a line of a script.
void PrintStatement(const std::string& sql);

}  // namespace orrery::cli
