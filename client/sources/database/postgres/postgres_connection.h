#pragma once

#include <absl/time/time.h>
#include <libpq-fe.h>

#include <memory>
#include <string>
#include <vector>

namespace orrery::sources {

/// A libpq connection whose failures are thrown as Error.
class PostgresConnection {
 public:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  /// A replication connection runs only scripts.
  enum class Mode { kQueries, kReplication };

  explicit PostgresConnection(const std::string& url, Mode mode = Mode::kQueries);

  /// A URL without a password or options.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Runs one statement.
  Result Execute(const std::string& sql, const std::vector<std::string>& parameters = {});
  /// Runs any number of statements, as one transaction.
  void ExecuteScript(const std::string& sql);
  /// A result with the columns of `query`, which is not run.
  [[nodiscard]] Result Describe(const std::string& query);
  /// Appends the next row of a COPY that `Execute` began, or returns false after the last.
  bool AppendCopiedRow(std::string& rows);

  /// Takes the next message of a stream that START_REPLICATION began, unless `wait` passes first.
  [[nodiscard]] bool Receive(absl::Duration wait, std::string& message);
  void Send(const std::string& message);

 private:
  Result Checked(PGresult* result) const;

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  std::string name_;
};

}  // namespace orrery::sources
