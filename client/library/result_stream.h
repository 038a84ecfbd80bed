#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "proto/types/batch.h"

namespace orrery {

/// The result of one statement. Destroying it before its end cancels the statement.
///
/// Thread safety: one thread at a time.
class ResultStream {
 public:
  ResultStream(ResultStream&&) noexcept;
  ResultStream& operator=(ResultStream&&) noexcept;
  ~ResultStream();

  /// False for a statement such as INSERT without RETURNING. A statement that writes has taken
  /// effect by the time it is returned.
  [[nodiscard]] bool returns_rows() const;
  [[nodiscard]] const Schema& schema() const;
  /// Such as `SELECT`, `INSERT` or `CREATE TABLE`.
  [[nodiscard]] const std::string& tag() const;
  /// What the user should know, such as why IF EXISTS did nothing: a line for each notice.
  [[nodiscard]] const std::string& notice() const;
  /// The zone in which the statement ran, as SET or the request named it. Empty means UTC.
  [[nodiscard]] const std::string& time_zone() const;
  /// Rows written or deleted. Empty for queries and for DDL that moves no rows.
  [[nodiscard]] std::optional<std::uint64_t> rows_affected() const;
  /// Names the statement in `system.queries` and in the server's log.
  [[nodiscard]] std::uint64_t query_id() const;

  /// The next rows, never an empty batch; nothing at the end. Throws: Error.
  [[nodiscard]] std::optional<Batch> Next();
  /// All remaining rows as one batch. Throws: Error.
  [[nodiscard]] Batch ReadAll();

 private:
  friend class Client;
  struct State;

  explicit ResultStream(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace orrery
