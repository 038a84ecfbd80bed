#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <chrono>
#include "engine/api/result.h"
#include "engine/api/statement.h"
#include "engine/bind/backend_signal.h"
#include "engine/system/activity.h"
#include "engine/write/load.h"
#include "proto/types/aggregate_query.h"
#include "proto/types/check_result.h"
#include "proto/types/statement_types.h"
#include "runtime/server_memory.h"
#include "storage/rollups/rollup_mode.h"

namespace orrery {

class Replication;
class Rights;
class SpillSpace;
struct Query;
struct SearchPath;

struct EngineOptions {
  /// The data folder, which is created if need be.
  std::string data;
  /// The address of the server that it follows. If there is one, it refuses every write.
  std::string primary;
  std::size_t threads = 1;
  std::size_t memory_budget_bytes = std::size_t{1} << 30;
  /// The most that all requests together may spill to disk. By default, half of what is free at the
  /// start, which leaves room for commits.
  std::optional<std::uint64_t> spill_limit_bytes;
  /// For new segments. 0 leaves it to storage.
  std::size_t block_rows = 0;
  /// See `RollupOptions`.
  std::optional<std::uint64_t> rollup_budget_bytes;
  RollupMode rollup_mode = RollupMode::kNormal;
  /// Without it, nothing is committed unasked.
  bool background_maintenance = true;
  /// A transaction that goes unused for this long is rolled back.
  std::chrono::seconds transaction_timeout{300};
  /// Whether a `Session::connection` has been lost, which rolls back its transaction much sooner.
  std::function<bool(std::string_view)> has_closed = [](std::string_view) { return false; };
  /// Signals the PostgreSQL client with this process id. False unless the caller oversees one.
  std::function<bool(BackendSignal, std::int32_t, const Caller&)> signal_backend;
  /// How often every file is checked in the background. 0 means never.
  std::chrono::seconds scrub_interval{0};
  /// As in `BindContext`.
  std::function<bool(std::string_view)> is_limited_token;
  /// Hears of trouble that no request is there to report.
  std::function<void(const std::string&)> warn;
};

/// The engine's front door: one data folder, with its workers and its memory budget. Each request
/// brings its `Activity`, which holds its session and cancels the work. Every call throws Error,
/// and kPermissionDenied if the caller's role does not allow it.
///
/// Thread safety: safe.
class Engine {
 public:
  explicit Engine(const EngineOptions& options);
  ~Engine();

  [[nodiscard]] ActivityList& activities();
  [[nodiscard]] ServerMemory& memory();
  [[nodiscard]] SpillSpace& spill();
  /// It checks no role.
  [[nodiscard]] Replication& replication();
  [[nodiscard]] std::uint64_t spilled_bytes() const;

  /// The last commit, for several queries that must agree.
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const;

  [[nodiscard]] Result Execute(const PreparedStatement& statement, const StatementOptions& options,
                               Activity& activity);
  /// Runs a query that has been bound to `snapshot`.
  [[nodiscard]] Result Run(Query query, std::shared_ptr<const Snapshot> snapshot,
                           Activity& activity);
  /// `snapshot` is as in `StatementOptions`.
  [[nodiscard]] Result Aggregate(const AggregateQuery& query,
                                 std::shared_ptr<const Snapshot> snapshot, Activity& activity);
  /// Runs a statement that writes once for each set of parameters, and returns the rows affected.
  /// What RETURNING gives is dropped.
  /// It is one commit for an INSERT of new rows that reads no table; otherwise a commit each time.
  std::uint64_t ExecuteMany(const PreparedStatement& statement,
                            std::span<const std::vector<Value>> parameter_sets, Activity& activity);
  /// Runs nothing. The types of the parameters that are not `declared` are inferred.
  [[nodiscard]] StatementTypes Describe(const PreparedStatement& statement, Activity& activity,
                                        std::span<const std::optional<Type>> declared = {});

  /// As the statement would. The session gets the id of its transaction, even after an error.
  void Control(const TransactionControl& control, Activity& activity);
  /// For each statement that fails, wherever it does: its transaction can then only be rolled back.
  void NoteFailure(const Session& session);
  /// For a protocol that keeps the session, between its requests. Nothing can refuse them.
  void RollBack(Session& session);
  /// Also drops its temporary tables.
  void EndSession(Session& session);
  /// `id` if that transaction is open, or else the one that has followed it on the connection.
  [[nodiscard]] std::string OpenOrSuccessor(const std::string& id, const Session& session) const;

  /// Returns once the session's settings are in force, for which `min_commit` may have to wait.
  void AwaitSettings(Activity& activity);
  /// As the session's settings have them.
  [[nodiscard]] absl::TimeZone ZoneOf(Activity& activity);
  [[nodiscard]] SearchPath SearchPathOf(Activity& activity);
  /// As the last commit has them.
  [[nodiscard]] Rights RightsOf(const Caller& caller) const;

  [[nodiscard]] std::vector<SchemaDescription> ListSchemas(Activity& activity);
  /// Every table and view, by schema and name. A view that no longer binds has no columns.
  [[nodiscard]] std::vector<TableDescription> ListTables(Activity& activity);
  /// Takes `name` or `schema.name`, in any letter case. Throws: kNotFound, suggesting a near name.
  [[nodiscard]] TableDescription DescribeTable(std::string_view name, Activity& activity);

  [[nodiscard]] std::unique_ptr<Load> BeginLoad(const LoadRequest& request, Activity& activity);

  /// An empty name means every table. Returns those that must wait for open transactions.
  std::vector<std::string> Compact(std::string_view table, Activity& activity);
  [[nodiscard]] CheckResult Check(Activity& activity);

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace orrery
