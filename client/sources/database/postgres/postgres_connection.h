#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <vector>

namespace orrery::sources {

/// A libpq connection whose failures are thrown as Error.
class PostgresConnection {
 public:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  explicit PostgresConnection(const std::string& url);

  /// A URL without a password or options.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Runs one statement.
  Result Execute(const std::string& sql, const std::vector<std::string>& parameters = {});
  /// A result with the columns of `query`, which is not run.
  [[nodiscard]] Result Describe(const std::string& query);
  /// Appends the next row of a COPY that `Execute` began, or returns false after the last.
  bool AppendCopiedRow(std::string& rows);

 private:
  Result Checked(PGresult* result) const;

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  std::string name_;
};

}  // namespace orrery::sources
