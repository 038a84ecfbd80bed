#include "engine/plan/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/expression/cast_kernel.h"
#include "engine/operators/ordered_reader.h"

#include "engine/plan/arrays/key_codes.h"
#include "engine/plan/operator_builder.h"
#include "engine/plan/plan_tree.h"
#include "engine/plan/rewrites.h"
#include "engine/plan/rollups/serving.h"
#include "proto/types/error.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

// A round regroups one level of nested queries.
constexpr int kMaxRegroupings = 10;

/// Takes off the plan a final limit that follows no sort, so that its rows can be streamed.
LimitNode TakeFinalLimit(PlanPtr& plan) {
  if (NodeOf<ProjectNode>(*plan) != nullptr) {
    // Computing first would also compute, and maybe fail on, rows past the limit.
    const auto is_column = [](const NamedExpression& column) {
      return column.expression->kind == ExpressionKind::kColumn;
    };
    return std::ranges::all_of(NodeOf<ProjectNode>(*plan)->columns, is_column)
               ? TakeFinalLimit(plan->inputs[0])
               : LimitNode{};
  }
  const auto* node = NodeOf<LimitNode>(*plan);
  if (node == nullptr || NodeOf<SortNode>(*plan->inputs[0]) != nullptr) {
    return {};
  }
  const LimitNode limit = *node;
  plan = std::move(plan->inputs[0]);
  return limit;
}

/// `is_limited` says that a LIMIT above may stop reading the plan's rows.
void MarkLazyRecursions(Plan& plan, bool is_limited) {
  if (const auto* limit = NodeOf<LimitNode>(plan); limit != nullptr && limit->count) {
    is_limited = true;
  } else if (auto* set = NodeOf<SetNode>(plan); set != nullptr && set->recursion) {
    set->recursion->is_lazy = is_limited;
  } else if (NodeOf<SortNode>(plan) != nullptr || NodeOf<AggregateNode>(plan) != nullptr ||
             NodeOf<WindowNode>(plan) != nullptr) {
    is_limited = false;
  }
  for (const PlanPtr& input : plan.inputs) {
    MarkLazyRecursions(*input, is_limited);
  }
}

using TableViews = std::vector<std::shared_ptr<const Table>>;

/// Returns what the plan now points into.
TableViews RewriteQuery(Query& query, RollupServing& serving, const TaskContext& context) {
  TableViews tables;
  Normalise(query);
  if (!serving.Serve(query)) {
    tables = ReadStoredPaths(query, context);
    if (!tables.empty()) {
      PrunePlan(query);
    }
    int rounds = 0;
    for (; rounds < kMaxRegroupings && Regroup(query); ++rounds) {
      Normalise(query);
    }
    if (rounds > 0) {
      serving.Serve(query);
    }
  }
  std::ranges::move(ReadKeysAsCodes(query, context), std::back_inserter(tables));
  LiftSemiJoins(*query.plan);
  RaiseFences(query.plan);
  MarkLazyRecursions(*query.plan, /*is_limited=*/false);
  tables.insert(tables.end(), serving.tables().begin(), serving.tables().end());
  return tables;
}

/// In this order, so that the operators go before what they point into.
struct PlannedQuery {
  /// Those of the snapshot and of rollups that it reads.
  std::vector<const Table*> tables;
  TableViews views;
  OperatorPtr root;
  /// Left to the reader of the root, unless the query is explained.
  LimitNode limit;
  std::vector<RollupNote> rollup_notes;
};

PlannedQuery PlanQuery(Query& query, const Snapshot* snapshot, std::optional<ExplainMode> explain,
                       const TaskContext& context) {
  PlannedQuery planned{ScannedTables(*query.plan)};
  std::ranges::for_each(planned.tables, &Table::RefreshFiles);
  const bool hides_rows = AnyStep(*query.plan, IsFence);
  RollupServing serving(snapshot, context,
                        explain ? RollupServing::Purpose::kExplain : RollupServing::Purpose::kRun,
                        hides_rows);
  planned.views = RewriteQuery(query, serving, context);
  planned.rollup_notes = serving.notes();
  std::ranges::copy(serving.rollup_rows(), std::back_inserter(planned.tables));
  if (!explain) {
    planned.limit = TakeFinalLimit(query.plan);
  }
  planned.root =
      BuildOperators(std::move(query.plan), query.output,
                     {query.columns, context, explain == ExplainMode::kAnalyze, hides_rows});
  return planned;
}

void AppendExplainLines(const ExplainNode& node, std::size_t depth,
                        std::vector<std::string>& lines) {
  lines.push_back(std::string(depth * 2, ' ') + node.text);
  for (const ExplainNode& child : node.children) {
    AppendExplainLines(child, depth + 1, lines);
  }
}

}  // namespace
}  // namespace orrery::planning

namespace orrery {

struct RunningQuery::State {
  std::optional<Batch> Read() {
    std::optional<Batch> batch;
    try {
      batch = reader->Next();
    } catch (const Error&) {
      // Bytes that could not be read may be its cause.
      std::ranges::for_each(planned.tables, &Table::CheckFiles);
      throw;
    }
    std::ranges::for_each(planned.tables, &Table::CheckFiles);
    return batch;
  }

  Query query;
  const TaskContext context;
  /// Of the output, which the schema may deliver as other types.
  std::vector<Type> computed_types;
  planning::PlannedQuery planned;
  std::optional<OrderedReader> reader;
};

RunningQuery::RunningQuery(Query query, const TaskContext& context, const Snapshot* snapshot)
    : state_(std::make_unique<State>(State{std::move(query), context})) {
  Query& own = state_->query;
  for (const ColumnId id : own.output) {
    state_->computed_types.push_back(own.columns[id].type);
  }
  state_->planned = planning::PlanQuery(own, snapshot, std::nullopt, state_->context);
  state_->reader.emplace(*state_->planned.root, state_->planned.limit, state_->context);
}

RunningQuery::RunningQuery(RunningQuery&& other) noexcept = default;
RunningQuery& RunningQuery::operator=(RunningQuery&& other) noexcept = default;
RunningQuery::~RunningQuery() = default;

const Schema& RunningQuery::schema() const { return state_->query.schema; }

std::optional<Batch> RunningQuery::Next() {
  std::optional<Batch> batch = state_->Read();
  for (std::size_t index = 0; batch && index < batch->columns.size(); ++index) {
    Column& column = batch->columns[index];
    column = Convert(column.WithType(state_->computed_types[index]), schema()[index].type);
  }
  return batch;
}

std::vector<const Table*> ScannedTables(const Plan& plan) {
  std::vector<const Table*> tables;
  for (std::vector<const Plan*> unseen = {&plan}; !unseen.empty();) {
    const Plan& step = *unseen.back();
    unseen.pop_back();
    if (const auto* scan = std::get_if<ScanNode>(&step.node);
        scan != nullptr && std::ranges::count(tables, scan->table) == 0) {
      tables.push_back(scan->table);
    }
    for (const PlanPtr& input : step.inputs) {
      unseen.push_back(input.get());
    }
  }
  return tables;
}

std::vector<std::string> ExplainQuery(Query query, const Snapshot& snapshot, ExplainMode mode,
                                      const std::set<std::uint64_t>& hidden_views,
                                      const TaskContext& context) {
  using Clock = std::chrono::steady_clock;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const bool analyzes = mode == ExplainMode::kAnalyze;
  const Clock::time_point start = Clock::now();
  const planning::PlannedQuery steps = planning::PlanQuery(query, &snapshot, mode, context);
  const Clock::time_point planned = Clock::now();
  for (OrderedReader reader(*steps.root, {}, context); analyzes && reader.Next();) {
  }
  const Clock::time_point finished = Clock::now();

  std::vector<std::string> lines;
  planning::AppendExplainLines(
      steps.root->Explain([&](ColumnId id) { return query.columns[id].name; }), 0, lines);
  for (const planning::RollupNote& note : steps.rollup_notes) {
    lines.push_back("Rollup: " + (hidden_views.contains(note.view) ? "(hidden)" : note.text));
  }
  if (analyzes) {
    lines.push_back(fmt::format("Planning: {:.3f} ms", Milliseconds(planned - start).count()));
    lines.push_back(fmt::format("Execution: {:.3f} ms", Milliseconds(finished - planned).count()));
  }
  return lines;
}

}  // namespace orrery
