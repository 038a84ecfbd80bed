#include "engine/write/load_transaction.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "engine/bind/privileges.h"
#include "engine/plan/planner.h"
#include "engine/system/descriptions.h"
#include "engine/system/setting_definitions.h"
#include "engine/write/apply.h"
#include "engine/write/conform.h"
#include "engine/write/hidden_keys.h"
#include "engine/write/write_scope.h"
#include "proto/types/batch_sizes.h"
#include "proto/types/error.h"
#include "proto/types/value_loss.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

constexpr std::size_t kMaxTargets = 1000;
constexpr std::size_t kMaxBatchIdBytes = 256;

void CheckLimits(const LoadRequest& request) {
  if (request.targets.empty()) {
    Fail(ErrorCode::kInvalidArgument, "The load names no table.");
  }
  if (std::max(request.targets.size(), request.statements.size()) > kMaxTargets) {
    Fail(ErrorCode::kInvalidArgument, "A load may have at most {} targets and statements.",
         kMaxTargets);
  }
  if (request.batch_id.size() > kMaxBatchIdBytes) {
    Fail(ErrorCode::kInvalidArgument, "The batch id takes {} bytes, but the limit is {}.",
         request.batch_id.size(), kMaxBatchIdBytes);
  }
}

std::vector<std::size_t> ColumnsNamed(const Rights& rights, const TableDefinition& table,
                                      const std::vector<std::string>& names) {
  std::vector<std::size_t> columns;
  if (names.empty()) {
    columns = binder::SeenColumns(rights, table);
  }
  for (const std::string& name : names) {
    const std::size_t column = ColumnNamed(rights, table, name);
    if (std::ranges::count(columns, column) != 0) {
      Fail(ErrorCode::kInvalidArgument, "The load brings column \"{}\" of \"{}\" twice.", name,
           table.name);
    }
    columns.push_back(column);
  }
  return columns;
}

/// Whether the caller may learn which foreign keys have no row.
bool MayCheckKeys(const BindContext& context, const TableDefinition& table) {
  return std::ranges::all_of(table.foreign_keys, [&](const ForeignKey& key) {
    return context.rights.MayFollow(table, key) &&
           !context.rights.IsBoundByPolicies(context.snapshot->table(key.target).definition());
  });
}

void CheckMayLoad(const BindContext& context, const LoadTarget& target,
                  const LoadRequest& request) {
  const Rights& rights = context.rights;
  const TableDefinition& table = TableNamed(context, target.table).definition();
  try {
    binder::RequireInsertion(rights, table, ColumnsNamed(rights, table, target.columns), 0);
  } catch (const Error& error) {
    throw Error(error.kind(), error.what());  // Without a position, as there is no text.
  }
  if (!request.as_of.empty() && table.time_key && rights.IsBoundByPolicies(table)) {
    Fail(ErrorCode::kPermissionDenied,
         "Policies bind you on \"{}\", so you cannot date its versions. Leave out --as-of.",
         table.qualified_name().Label());
  }
  if (request.strict && !MayCheckKeys(context, table)) {
    Fail(ErrorCode::kPermissionDenied,
         "--strict would show which keys exist in rows that you may not read. Load \"{}\" "
         "without it.",
         table.qualified_name().Label());
  }
}

/// Replacing a row by its key is an update, and of a row that the policies have not seen.
bool MayReplaceRows(const Rights& rights, const TableDefinition& table,
                    const std::vector<std::size_t>& columns) {
  return !rights.IsBoundByPolicies(table) && std::ranges::all_of(columns, [&](std::size_t column) {
    return std::ranges::count(table.primary_key, column) > 0 ||
           rights.Has(Privilege::kUpdate, table, column);
  });
}

/// Those that exist. For the others, a name that no table has.
std::vector<QualifiedName> TableNamesOf(const LoadRequest& request, const BindContext& context) {
  std::vector<QualifiedName> names;
  for (const LoadTarget& target : request.targets) {
    names.push_back(FindNamed(context, target.table).value_or(QualifiedName{"", target.table}));
  }
  return names;
}

Value ParseAsOf(const std::string& text, const ColumnDefinition& time_key, absl::TimeZone zone) {
  if (!WhyInexact(text, time_key.type, /*round=*/false).empty()) {
    Fail(ErrorCode::kBadValue, R"(--as-of "{}" says more than "{}" can hold. Give it as a {}.)",
         text, time_key.name, time_key.type.ToString());
  }
  try {
    return ParseValue(WithPlainOffset(text), time_key.type, zone);
  } catch (const Error& error) {
    Fail(error.kind(), "In --as-of: {}", error.what());
  }
}

TableLoadReport Translate(const TableReport& table, std::uint64_t received) {
  TableLoadReport report{.table = table.table_name.Label(),
                         .received = received,
                         .inserted = table.rows.inserted,
                         .updated = table.rows.updated,
                         .unchanged = table.rows.unchanged,
                         .kept = table.rows.kept,
                         .versions = table.rows.versions,
                         .deleted = table.rows.deleted};
  for (const UnknownKeys& keys : table.unknown_keys) {
    report.unknown_keys.push_back({keys.columns, keys.target_name, keys.row_count, keys.example});
  }
  return report;
}

template <typename Step>
auto InReplaceWhere(const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    Fail(error.kind(), "In --replace-where: {}", error.what());
  }
}

class LoadTransaction final : public Load {
 public:
  LoadTransaction(const LoadRequest& request, OpenTransactions& transactions, Activity& activity,
                  const BindContextSource& contexts, const TaskContext& task)
      : task_(task),
        progress_(activity.rows),
        consent_{.round = request.round,
                 .drop_zone = activity.session().in_force.Find(kTimeZoneSetting) != nullptr},
        zone_(activity.session().zone),
        scope_(transactions, activity, WriterKind::kLoad, contexts, task),
        transaction_(scope_.transaction()),
        is_limited_(activity.caller().role == Role::kLimited),
        already_loaded_(!CreateTables(request)) {
    if (already_loaded_) {
      return;
    }
    for (const LoadTarget& target : request.targets) {
      OpenTarget(target, request);
      if (!target.replace_where.empty()) {
        replacements_.push_back(ReplacementOf(target));
      }
    }
    static_cast<void>(FootprintOfReplacing());  // A bad predicate is refused before the rows come.
    if (!request.as_of.empty() && std::ranges::none_of(targets_, &Target::is_snapshot)) {
      Fail(ErrorCode::kInvalidArgument,
           "--as-of dates a snapshot: rows for a versioned dimension, without its time key. "
           "This load has none.");
    }
  }

  [[nodiscard]] bool already_loaded() const override { return already_loaded_; }
  [[nodiscard]] const std::vector<TableDescription>& tables() const override { return tables_; }

  void Write(std::size_t position, Batch rows) override {
    task_.cancellation.Check();
    if (already_loaded_) {
      return;
    }
    if (position >= targets_.size()) {
      Fail(ErrorCode::kInvalidArgument, "A batch is for target {}, but the load has only {}.",
           position, targets_.size());
    }
    const Target& target = targets_[position];
    const QualifiedName name = tables_[position].qualified_name();
    const std::string table = name.Label();
    if (rows.columns.size() != target.columns.size()) {
      Fail(ErrorCode::kInvalidArgument, "A batch for \"{}\" has {} columns, but the load has {}.",
           table, rows.columns.size(), target.columns.size());
    }
    const ExpressionContext expressions{zone_};
    for (std::size_t column = 0; column < rows.columns.size(); ++column) {
      const Field& field = target.columns[column];
      try {
        rows.columns[column] =
            Conform(std::move(rows.columns[column]), field.type, consent_, expressions);
      } catch (const Error& error) {
        Fail(error.kind(), "Column \"{}\" of \"{}\": {}", field.name, table, error.what());
      }
    }
    CheckRowSizes(rows);
    if (target.policed != nullptr) {
      CheckPolicies(target, rows);
    }
    hidden_keys_.Run([&] { target.writer->Write(rows); });
    received_[name] += rows.row_count;
    progress_ += rows.row_count;
  }

  LoadReport Commit() override {
    CommitReport commit = hidden_keys_.Run([&] {
      if (!already_loaded_) {
        DeleteReplacedRows();
      }
      return scope_.Finish();
    });
    if (is_limited_) {
      WithholdCounts(commit);
    }
    LoadReport report{.already_loaded = commit.repeated_batch};
    for (const TableReport& table : commit.tables) {
      report.tables.push_back(Translate(table, received_[table.table_name]));
    }
    return report;
  }

 private:
  struct Target {
    TableWriter* writer = nullptr;
    Schema columns;
    bool is_snapshot = false;
    /// Only if policies bind the caller: the table, and the positions of `columns`.
    std::shared_ptr<const Table> policed;
    std::vector<std::size_t> positions;
  };

  void CheckPolicies(const Target& target, const Batch& rows) {
    const auto bind = [&](const BindContext& context) -> Statement {
      return BindPolicyCheck(*target.policed, target.positions, rows, context);
    };
    BoundStatement bound = BindWithFootprint(bind, context(), transaction_);
    transaction_.NoteReads(bound.reads);
    for (RunningQuery check(std::get<Query>(std::move(bound.statement)), task_); check.Next();) {
    }
  }

  /// Leaves out what tells of rows that the caller may not read.
  void WithholdCounts(CommitReport& commit) const {
    std::erase_if(commit.tables, [](const TableReport& table) { return table.follows_parent; });
    for (TableReport& table : commit.tables) {
      if (!counted_.contains(table.table_name)) {
        table.rows.kept = 0;
        table.rows.updated += std::exchange(table.rows.unchanged, 0);
      }
      if (!with_known_keys_.contains(table.table_name)) {
        table.unknown_keys.clear();
      }
    }
  }

  /// False if the batch has been loaded before, perhaps by a load that was creating the same
  /// tables.
  bool CreateTables(const LoadRequest& request) {
    const auto is_new = [&] {
      return request.batch_id.empty() ||
             transaction_.SetBatchId(request.batch_id, TableNamesOf(request, context()));
    };
    if (is_limited_) {
      if (!request.statements.empty()) {
        Fail(ErrorCode::kPermissionDenied, "The limited role cannot create a table.");
      }
      // Before the batch id can tell it anything.
      for (const LoadTarget& target : request.targets) {
        CheckMayLoad(context(), target, request);
      }
    }
    if (!is_new()) {
      return false;
    }
    try {
      for (const std::string& sql : request.statements) {
        std::ranges::for_each(ParseSql(sql),
                              [&](const ParsedStatement& parsed) { CreateTable(parsed); });
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kAlreadyExists || is_new()) {
        throw;
      }
      return false;
    }
    // Each name that the search path has tried is locked, so the targets keep their meaning.
    const auto look_up = [&](const BindContext& noting) -> Statement {
      static_cast<void>(TableNamesOf(request, noting));
      return SkippedStatement();
    };
    static_cast<void>(BindAndLock(look_up, scope_.contexts(), Reads::kLocked, transaction_));
    return is_new();
  }

  [[nodiscard]] BindContext context() const { return scope_.contexts()(transaction_.snapshot()); }

  void CreateTable(const ParsedStatement& parsed) {
    const auto bind = [&](const BindContext& context) {
      Statement statement = Bind(parsed, context);
      if (!std::holds_alternative<CreateTableStatement>(statement) &&
          !std::holds_alternative<SkippedStatement>(statement)) {
        Fail(ErrorCode::kUnsupported, "A load can run no other statement than CREATE TABLE.");
      }
      return statement;
    };
    Apply(BindAndLock(bind, scope_.contexts(), Reads::kLocked, transaction_), transaction_, task_);
  }

  static StatementBinding ReplacementOf(LoadTarget target) {
    return [target = std::move(target)](const BindContext& context) {
      return InReplaceWhere([&]() -> Statement {
        return BindReplaceWhere(TableNamed(context, target.table), target.replace_where,
                                target.columns, context);
      });
    };
  }

  [[nodiscard]] Footprint FootprintOfReplacing() const {
    Footprint footprint;
    for (const StatementBinding& bind : replacements_) {
      const BoundStatement bound = BindWithFootprint(bind, context(), transaction_);
      footprint.Add(bound.needs);
      footprint.Add(bound.reads);
    }
    return footprint;
  }

  /// Those that match now, so that of two loads of one day the later replaces the earlier.
  void DeleteReplacedRows() {
    transaction_.Seal(FootprintOfReplacing());
    while (transaction_.Lock(FootprintOfReplacing())) {
    }
    for (const StatementBinding& bind : replacements_) {
      Statement remove = BindAndLock(bind, scope_.contexts(), Reads::kLocked, transaction_);
      InReplaceWhere([&] {
        return DeleteRows(std::get<DeleteStatement>(std::move(remove)), DeleteCause::kReplace,
                          transaction_, task_);
      });
    }
  }

  void OpenTarget(const LoadTarget& wanted, const LoadRequest& request) {
    const BindContext now = context();
    const Rights& rights = now.rights;
    CheckMayLoad(now, wanted, request);
    const TableDefinition& table = TableNamed(now, wanted.table).definition();
    WriteOptions options{.columns = ColumnsNamed(rights, table, wanted.columns),
                         .strict = request.strict,
                         .zone = zone_};
    if (request.only_inserts || !MayReplaceRows(rights, table, options.columns)) {
      options.mode = WriteMode::kInsert;
    }
    options.computed_defaults =
        BindComputedDefaults(table, options.columns, scope_.contexts()(transaction_.snapshot()));
    Target target{.is_snapshot =
                      table.time_key && std::ranges::count(options.columns, *table.time_key) == 0};
    for (const std::size_t column : options.columns) {
      target.columns.push_back({table.columns[column].name, table.columns[column].type});
    }
    if (target.is_snapshot && !request.as_of.empty()) {
      options.as_of = ParseAsOf(request.as_of, table.columns[*table.time_key], zone_);
    }
    if (rights.IsBoundByPolicies(table)) {
      target.policed = {transaction_.snapshot(), &now.snapshot->table(table.id)};
      target.positions = options.columns;
    }
    if (rights.MayReadAll(table)) {
      counted_.insert(table.qualified_name());
    }
    if (MayCheckKeys(now, table)) {
      with_known_keys_.insert(table.qualified_name());
    }
    hidden_keys_.NoteWritten(rights, *now.snapshot, table.id);
    tables_.push_back(DescribeDefinition(table, now));
    target.writer = &transaction_.OpenWriter(table.id, std::move(options));
    targets_.push_back(std::move(target));
  }

  const TaskContext task_;
  std::atomic<std::uint64_t>& progress_;
  const Consent consent_;
  const absl::TimeZone zone_;
  WriteScope scope_;
  Transaction& transaction_;
  const bool is_limited_;
  const bool already_loaded_;
  std::vector<StatementBinding> replacements_;
  std::vector<Target> targets_;
  std::vector<TableDescription> tables_;
  std::map<QualifiedName, std::uint64_t> received_;
  HiddenKeys hidden_keys_;
  /// The targets whose every row the caller may read, and those whose keys it may check.
  std::set<QualifiedName> counted_;
  std::set<QualifiedName> with_known_keys_;
};

}  // namespace

std::unique_ptr<Load> BeginLoadTransaction(const LoadRequest& request,
                                           OpenTransactions& transactions, Activity& activity,
                                           const BindContextSource& contexts,
                                           const TaskContext& task) {
  CheckLimits(request);
  return std::make_unique<LoadTransaction>(request, transactions, activity, contexts, task);
}

}  // namespace orrery
