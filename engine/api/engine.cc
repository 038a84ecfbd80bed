#include "engine/api/engine.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>

#include <filesystem>
#include <utility>
#include <variant>

#include "engine/api/aggregate_sql.h"
#include "engine/api/query_result.h"
#include "engine/api/session_state.h"
#include "engine/api/sessions.h"
#include "engine/bind/bind.h"
#include "engine/execution/spill_space.h"
#include "engine/parse/connection_command.h"
#include "engine/plan/rollups/rollup_planning.h"
#include "engine/plan/rollups/rollup_rows.h"
#include "engine/system/descriptions.h"
#include "engine/system/setting_definitions.h"
#include "engine/system/virtual_tables.h"
#include "engine/write/load_transaction.h"
#include "engine/write/materialized_views.h"
#include "engine/write/statement_writer.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "storage/database.h"
#include "storage/replication/replication.h"

namespace orrery {
namespace {

void CheckParameterCount(const PreparedStatement& statement, const std::vector<Value>& values) {
  const std::size_t needed = statement.parameter_count();
  if (values.size() != needed) {
    Fail(ErrorCode::kInvalidArgument, "The statement has {} parameter{}, but got {} value{}.",
         needed, needed == 1 ? "" : "s", values.size(), values.size() == 1 ? "" : "s");
  }
}

/// For a request whose zone is part of what it asks. An empty name is none.
void OverrideZone(const std::string& name, Session& session) {
  if (!name.empty()) {
    session.zone = TimeZoneNamed(name);
    session.in_force.Put(kTimeZoneSetting, name);
  }
}

}  // namespace

struct Engine::Parts {
  explicit Parts(const EngineOptions& options)
      : memory(options.memory_budget_bytes),
        scheduler(options.threads),
        files(OpenLocalFolder(options.data)),
        spill_quota(
            options.spill_limit_bytes.value_or(std::filesystem::space(options.data).available / 2)),
        database(Database::Open(
            {.files = files,
             .memory = memory.storage,
             .resident_memory = memory.resident,
             .dictionary_memory = memory.dictionaries,
             .scheduler = scheduler,
             .spill_quota = &spill_quota,
             .block_rows = options.block_rows == 0 ? kMaxBlockRows : options.block_rows,
             .background_maintenance = options.background_maintenance,
             .scrub_interval = options.scrub_interval,
             .warn = options.warn,
             .primary = options.primary})),
        spill(files, spill_quota),
        activities(memory),
        transactions(*database, activities, options.transaction_timeout, options.has_closed),
        sessions(transactions, options.has_closed, options.signal_backend),
        is_limited_token(options.is_limited_token),
        rollups(OpenRollups(options)),
        rollup_planning(*rollups) {
    rollups->Start(std::bind_front(&RollupPlanning::Advise, &rollup_planning));
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { rollups->Stop(); }

  std::unique_ptr<RollupStore> OpenRollups(const EngineOptions& options) {
    return RollupStore::Open(
        {.folder = options.data + "/rollups",
         .snapshot = [this] { return database->snapshot(); },
         .computer = {ComputePiece, MergePieces, DeclaredRollups},
         .scheduler = scheduler,
         .memory = memory.readers,
         .resident_memory = memory.resident,
         .total_memory = memory.total,
         .spill = &spill,
         .budget_bytes = options.rollup_budget_bytes,
         .mode = options.rollup_mode,
         .block_rows = options.block_rows == 0 ? kMaxBlockRows : options.block_rows,
         .is_loading = [this] { return activities.AnyWrites(); },
         .warn = options.warn});
  }

  [[nodiscard]] Rights RightsOf(const Caller& caller) const {
    switch (caller.role) {
      case Role::kRead:
      case Role::kReplica:
        return Rights::ToRead();
      case Role::kWrite:
        return Rights::ToReadAndWrite();
      case Role::kAdmin:
        return Rights::ToAdminister();
      case Role::kLimited:
        break;
    }
    return caller.name.empty() ? Rights() : Rights::GrantedTo(caller.name, database->snapshot());
  }

  TaskContext TaskOf(Activity& activity) { return TaskWithin(activity.reading_memory(), activity); }
  TaskContext WritingTaskOf(Activity& activity) {
    activity.writes = true;
    return TaskWithin(activity.writing_memory(), activity);
  }

  TaskContext TaskWithin(MemoryBudget& budget, Activity& activity) {
    return {.scheduler = scheduler,
            .memory = budget,
            .cancellation = activity.cancellation(),
            .spill = &spill,
            .rollups = &rollup_planning};
  }

  /// For what is described, and not run.
  BindContext IdleContextOf(const Snapshot& snapshot, Activity& activity) const {
    BindContext context{.snapshot = &snapshot,
                        .zone = activity.session().zone,
                        .now = absl::ToUnixMicros(absl::Now()),
                        .user = activity.caller().name};
    context.rights = RightsOf(activity.caller()).Within(snapshot);
    context.is_limited_token = is_limited_token;
    sessions.EquipToDescribe(context, activity);
    OfferDefinitions(context);
    return context;
  }

  BindContext ContextOf(const std::shared_ptr<const Snapshot>& snapshot, Activity& activity,
                        std::vector<SessionCommand>* set_configs = nullptr) {
    BindContext context = IdleContextOf(*snapshot, activity);
    OfferState({context, snapshot, *database, memory.total, activities, activity, *rollups},
               context);
    sessions.Empower(context, activity, set_configs);
    return context;
  }

  /// What `describe` makes of the definitions that the session sees.
  template <typename Describer>
  auto FromDefinitions(Activity& activity, const Describer& describe) {
    sessions.Enter(activity);
    return describe(IdleContextOf(*SnapshotOf(activity), activity));
  }

  BindContextSource ContextsOf(Activity& activity) {
    return [this, &activity](const std::shared_ptr<const Snapshot>& snapshot) {
      return ContextOf(snapshot, activity);
    };
  }

  /// For definitions alone.
  std::shared_ptr<const Snapshot> SnapshotOf(Activity& activity) {
    if (activity.session().transaction_id.empty()) {
      return database->snapshot();
    }
    return OpenTransactions::Lease(transactions, activity)
        ->Resume(activity.cancellation())
        .snapshot();
  }

  /// Also gives the snapshot that the query points into.
  std::pair<Statement, std::shared_ptr<const Snapshot>> BindQuery(
      const PreparedStatement& statement, const StatementOptions& options, Activity& activity,
      std::vector<SessionCommand>& set_configs, ColumnSources& sources) {
    const auto bind = [&](BindContext context) {
      context.sources = &sources;
      context.parameters = options.parameters;
      return Bind(statement.parsed(), context);
    };
    if (activity.session().transaction_id.empty()) {
      const std::shared_ptr<const Snapshot> snapshot =
          options.snapshot ? options.snapshot : database->snapshot();
      return {bind(ContextOf(snapshot, activity, &set_configs)), snapshot};
    }
    const OpenTransactions::Lease lease(transactions, activity);
    Transaction& transaction = lease->Resume(activity.cancellation());
    BindContext context = ContextOf(transaction.snapshot(), activity, &set_configs);
    context.transaction_start = lease->start_time();
    BoundStatement bound = BindWithFootprint(bind, std::move(context), transaction);
    transaction.NoteReads(bound.needs);
    transaction.NoteReads(bound.reads);
    return {std::move(bound.statement), lease.Watch(transaction.snapshot())};
  }

  Result Read(const PreparedStatement& statement, const StatementOptions& options,
              Activity& activity) {
    std::vector<SessionCommand> set_configs;
    ColumnSources sources;
    auto [bound, pinned] = BindQuery(statement, options, activity, set_configs, sources);
    for (const SessionCommand& command : set_configs) {
      sessions.Run(command, activity);
    }
    if (auto* explain = std::get_if<ExplainStatement>(&bound)) {
      return ExplainResult(std::move(*explain), *pinned, TaskOf(activity));
    }
    Result result = QueryResultOf(std::get<Query>(std::move(bound)), std::move(pinned),
                                  TaskOf(activity), activity.rows);
    result.sources = std::move(sources);
    return result;
  }

  WriteOutcome Write(const PreparedStatement& statement,
                     std::span<const std::vector<Value>> parameter_sets, Activity& activity) {
    if (const TransactionControl* control = statement.parsed().control()) {
      return sessions.Control(*control, activity);
    }
    if (const SessionCommand* command = statement.parsed().session_command()) {
      return sessions.Run(*command, activity);
    }
    if (const ConnectionCommand* command = statement.parsed().connection_command()) {
      command->RefuseElsewhere();
    }
    sessions.Enter(activity);
    const absl::Cleanup leave = [&] { sessions.Leave(activity); };
    activity.caller().RequireWriter("A statement that writes");
    database->replication().RequirePrimary();
    WriteOutcome outcome = WriteStatement(statement.parsed(), parameter_sets, transactions,
                                          activity, ContextsOf(activity), WritingTaskOf(activity));
    activity.rows += outcome.rows_affected.value_or(0);
    return outcome;
  }

  ServerMemory memory;
  Scheduler scheduler;
  std::shared_ptr<FileSystem> files;
  SpillQuota spill_quota;
  std::unique_ptr<Database> database;
  SpillSpace spill;
  ActivityList activities;
  OpenTransactions transactions;
  Sessions sessions;
  std::function<bool(std::string_view)> is_limited_token;
  std::unique_ptr<RollupStore> rollups;
  RollupPlanning rollup_planning;
};

Engine::Engine(const EngineOptions& options) : parts_(std::make_unique<Parts>(options)) {}
Engine::~Engine() = default;

ActivityList& Engine::activities() { return parts_->activities; }
ServerMemory& Engine::memory() { return parts_->memory; }
SpillSpace& Engine::spill() { return parts_->spill; }
Replication& Engine::replication() { return parts_->database->replication(); }
std::uint64_t Engine::spilled_bytes() const { return parts_->spill_quota.used_bytes(); }
std::shared_ptr<const Snapshot> Engine::snapshot() const { return parts_->database->snapshot(); }

Result Engine::Execute(const PreparedStatement& statement, const StatementOptions& options,
                       Activity& activity) {
  CheckParameterCount(statement, options.parameters);
  if (statement.writes()) {
    if (options.snapshot) {
      Fail(ErrorCode::kInvalidArgument,
           "A statement that writes cannot share a snapshot with queries. Send it on its own.");
    }
    WriteOutcome outcome = parts_->Write(statement, {&options.parameters, 1}, activity);
    if (const std::string_view level = activity.session().in_force.Get(kMessageLevelSetting);
        level == "warning" || level == "error") {
      outcome.notices.clear();
    }
    return WriteResult(std::move(outcome));
  }
  parts_->sessions.Enter(activity);
  return parts_->Read(statement, options, activity);
}

Result Engine::Run(Query query, std::shared_ptr<const Snapshot> snapshot, Activity& activity) {
  return QueryResultOf(std::move(query), std::move(snapshot), parts_->TaskOf(activity),
                       activity.rows);
}

Result Engine::Aggregate(const AggregateQuery& query, std::shared_ptr<const Snapshot> snapshot,
                         Activity& activity) {
  const std::optional<QualifiedName> table = parts_->FromDefinitions(
      activity, [&](const BindContext& context) { return FindNamed(context, query.table); });
  AggregateSql sql = WriteAggregateSql(
      query,
      table.value_or(ParseQualifiedName(query.table).value_or(QualifiedName{"", query.table})));
  activity.SetText(sql.text);
  OverrideZone(query.time_zone, activity.session());
  try {
    Result result = parts_->Read(PreparedStatement(sql.text),
                                 {std::move(sql.parameters), std::move(snapshot)}, activity);
    for (std::size_t column = 0; column < result.schema.size(); ++column) {
      result.schema[column].name = std::move(sql.column_names[column]);
    }
    return result;
  } catch (const Error& error) {
    throw Error(error.kind(), error.what());  // Its position is in text that the caller never saw.
  }
}

std::uint64_t Engine::ExecuteMany(const PreparedStatement& statement,
                                  std::span<const std::vector<Value>> parameter_sets,
                                  Activity& activity) {
  if (!statement.writes()) {
    Fail(ErrorCode::kInvalidArgument, "A query returns rows, so it cannot be run as an update.");
  }
  for (const std::vector<Value>& parameters : parameter_sets) {
    CheckParameterCount(statement, parameters);
  }
  return parts_->Write(statement, parameter_sets, activity).rows_affected.value_or(0);
}

StatementTypes Engine::Describe(const PreparedStatement& statement, Activity& activity,
                                std::span<const std::optional<Type>> declared) {
  if (statement.parsed().control() != nullptr || statement.parsed().session_command() != nullptr) {
    return {};
  }
  ColumnSources sources;
  StatementDescription description = parts_->FromDefinitions(activity, [&](BindContext context) {
    context.sources = &sources;
    for (const std::optional<Type>& type : declared) {
      context.parameters.push_back(Value::Null(type.value_or(kTextType)));
    }
    return orrery::Describe(statement.parsed(), context);
  });
  return {.parameter_types = std::move(description.parameter_types),
          .returns_rows = statement.returns_rows(),
          .schema = description.is_explain ? ExplainSchema() : std::move(description.schema),
          .sources = std::move(sources)};
}

void Engine::Control(const TransactionControl& control, Activity& activity) {
  parts_->sessions.Control(control, activity);
}

void Engine::NoteFailure(const Session& session) { parts_->transactions.NoteFailure(session); }

void Engine::RollBack(Session& session) {
  if (!session.transaction_id.empty()) {
    Activity activity(parts_->activities, session, "Rollback");
    Control({TransactionControl::Kind::kRollback}, activity);
    CarryState(activity.session(), session);
  }
}

void Engine::EndSession(Session& session) {
  constexpr std::chrono::seconds kPatience(1);
  RollBack(session);
  if (session.temporary_schema) {
    Activity activity(parts_->activities, session, "Discard",
                      Cancellation::Clock::now() + kPatience);
    parts_->sessions.Run({.discards_temporary_tables = true}, activity);
  }
}

std::string Engine::OpenOrSuccessor(const std::string& id, const Session& session) const {
  return parts_->transactions.OpenOrSuccessor(id, session);
}

void Engine::AwaitSettings(Activity& activity) { parts_->sessions.Enter(activity); }

absl::TimeZone Engine::ZoneOf(Activity& activity) {
  AwaitSettings(activity);
  return activity.session().zone;
}

SearchPath Engine::SearchPathOf(Activity& activity) {
  return parts_->FromDefinitions(activity,
                                 [](const BindContext& context) { return context.search_path; });
}

Rights Engine::RightsOf(const Caller& caller) const { return parts_->RightsOf(caller); }

std::vector<SchemaDescription> Engine::ListSchemas(Activity& activity) {
  return parts_->FromDefinitions(activity, DescribeSchemas);
}

std::vector<TableDescription> Engine::ListTables(Activity& activity) {
  return parts_->FromDefinitions(activity, DescribeAll);
}

TableDescription Engine::DescribeTable(std::string_view name, Activity& activity) {
  return parts_->FromDefinitions(activity, [&](const BindContext& context) {
    return DescribeNamed(context, std::string(name));
  });
}

std::unique_ptr<Load> Engine::BeginLoad(const LoadRequest& request, Activity& activity) {
  activity.caller().RequireWriter("Loading");
  replication().RequirePrimary();
  parts_->sessions.Enter(activity);
  OverrideZone(request.time_zone, activity.session());
  return BeginLoadTransaction(request, parts_->transactions, activity, parts_->ContextsOf(activity),
                              parts_->WritingTaskOf(activity));
}

std::vector<std::string> Engine::Compact(std::string_view table, Activity& activity) {
  activity.caller().RequireRole(Role::kAdmin, "Compacting");
  std::optional<TableId> id;
  if (!table.empty()) {
    parts_->sessions.Enter(activity);
    id = TableNamed(parts_->IdleContextOf(*snapshot(), activity), std::string(table))
             .definition()
             .id;
  }
  std::vector<std::string> put_off = parts_->database->Compact(id, activity.cancellation());
  // Stale pieces may hold deleted values.
  parts_->rollups->Sweep(activity.cancellation());
  return put_off;
}

CheckResult Engine::Check(Activity& activity) {
  activity.caller().RequireRole(Role::kAdmin, "Checking");
  CheckReport report = parts_->database->Check(activity.cancellation());
  return {report.file_count, report.byte_count, std::move(report.problems)};
}

}  // namespace orrery
