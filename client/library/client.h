#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "client/library/load_stream.h"
#include "client/library/options.h"
#include "client/library/result_stream.h"
#include "proto/types/aggregate_query.h"
#include "proto/types/check_result.h"
#include "proto/types/error.h"
#include "proto/types/statement_types.h"
#include "proto/types/table_description.h"

namespace orrery {

namespace transport {
struct Connection;
}

/// The fields mean what they do in `QueryOptions`.
struct SqlQuery {
  std::string sql;
  std::vector<Value> parameters;
  std::string time_zone;
};

using BatchQuery = std::variant<SqlQuery, AggregateQuery>;

struct QueryResult {
  Schema schema;
  Batch rows;
};

struct BackupReport {
  std::uint64_t file_count = 0;
  std::uint64_t byte_count = 0;
  /// Those of the bytes that came from an earlier backup, and not from the server.
  std::uint64_t reused_byte_count = 0;
};

/// A connection to a server, opened by the first call. Every call throws Error on failure:
/// kUnavailable if the server cannot be reached.
///
/// Of several servers, the first that is up answers a read, and any other call goes once to the
/// primary. A result that has been returned, a transaction and temporary tables never move.
///
/// Thread safety: safe. Copies share the connection, and streams may outlive the client.
class Client {
 public:
  explicit Client(const ClientOptions& options = {});

  /// A client on the same connection that can run BEGIN and SET, and have temporary tables. Its
  /// copies share them. When the last one goes, an open transaction is rolled back and the tables
  /// are dropped.
  [[nodiscard]] Client NewSession() const;
  [[nodiscard]] bool in_transaction() const;
  /// A commit that has all the writes of this client and its copies, for `CallOptions::min_commit`.
  /// Empty before the first. Read a write's result to its end first.
  [[nodiscard]] std::string last_commit() const;

  /// Runs one statement. `Error::position` is a byte offset in `sql`.
  ResultStream Execute(std::string_view sql, const QueryOptions& options = {}) const;

  /// Runs a grouped query, such as one from `AggregateBuilder`.
  [[nodiscard]] ResultStream Aggregate(const AggregateQuery& query,
                                       const CallOptions& options = {}) const;

  /// Runs queries on one snapshot, so that their answers agree whatever is loaded meanwhile.
  [[nodiscard]] std::vector<QueryResult> ExecuteBatch(const std::vector<BatchQuery>& queries,
                                                      const CallOptions& options = {}) const;

  /// Finds the types of a statement's parameters and result without running it.
  [[nodiscard]] StatementTypes DescribeStatement(std::string_view sql,
                                                 const CallOptions& options = {}) const;
  /// Stops the statement or load with this id in `system.queries`. Throws: kNotFound, and
  /// kInvalidArgument if the client has several servers, since each has its own ids.
  void CancelQuery(std::uint64_t query_id, const CallOptions& options = {}) const;

  [[nodiscard]] std::vector<SchemaDescription> ListSchemas(const CallOptions& options = {}) const;
  /// Every table and view, by schema and name.
  [[nodiscard]] std::vector<TableDescription> ListTables(const CallOptions& options = {}) const;
  /// Takes `name` or `schema.name`, in any case. Throws: kNotFound, suggesting a near name.
  [[nodiscard]] TableDescription DescribeTable(std::string_view name,
                                               const CallOptions& options = {}) const;

  /// Returns once the server has accepted the request's statements, tables and columns.
  [[nodiscard]] LoadStream BeginLoad(const LoadRequest& request,
                                     const CallOptions& options = {}) const;

  /// Merges the segments of `table`, or of every table if it is empty. Returns the tables that
  /// open transactions hold, which the server compacts later.
  std::vector<std::string> Compact(std::string_view table = {},
                                   const CallOptions& options = {}) const;
  /// Verifies every checksum and reference.
  [[nodiscard]] CheckResult Check(const CallOptions& options = {}) const;
  /// Copies one snapshot into `folder` on this machine, which must be empty, not exist or hold an
  /// unfinished backup. No server opens the folder until the copy is whole and durable.
  BackupReport Backup(const std::filesystem::path& folder, const CallOptions& options = {}) const;
  /// The same, but it transfers only what the backup in `earlier` lacks. It links the rest, or
  /// copies it where it cannot, so that either backup is whole without the other.
  BackupReport BackupSince(const std::filesystem::path& earlier,
                           const std::filesystem::path& folder,
                           const CallOptions& options = {}) const;

 private:
  explicit Client(std::shared_ptr<const transport::Connection> connection);

  std::shared_ptr<const transport::Connection> connection_;
};

}  // namespace orrery
