#include "engine/api/query_result.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "engine/plan/planner.h"
#include "engine/write/returned_rows.h"

namespace orrery {
namespace {

/// In this order, so that the query goes before what it points into.
struct PinnedQuery {
  PinnedQuery(Query query, std::shared_ptr<const Snapshot> pinned, const TaskContext& context)
      : snapshot(std::move(pinned)), task(context), running(std::move(query), task) {}

  std::shared_ptr<const Snapshot> snapshot;
  TaskContext task;
  RunningQuery running;
};

}  // namespace

Result QueryResultOf(Query query, std::shared_ptr<const Snapshot> snapshot, const TaskContext& task,
                     std::atomic<std::uint64_t>& progress) {
  auto pinned = std::make_shared<PinnedQuery>(std::move(query), std::move(snapshot), task);
  return {.tag = "SELECT",
          .returns_rows = true,
          .schema = pinned->running.schema(),
          .next = [pinned, &progress] {
            pinned->task.cancellation.Check();
            std::optional<Batch> batch = pinned->running.Next();
            progress += batch ? batch->row_count : 0;
            return batch;
          }};
}

Result WriteResult(WriteOutcome outcome) {
  Result result{std::move(outcome.tag), std::move(outcome.notices), outcome.rows_affected};
  if (outcome.returned) {
    result.returns_rows = true;
    result.schema = outcome.returned->schema();
    result.next = [rows = std::move(outcome.returned)] { return rows->Next(); };
  }
  return result;
}

Result ExplainResult(ExplainStatement explain, const TaskContext& task) {
  Column lines(kTextType);
  for (const std::string& line :
       ExplainQuery(std::move(explain.query),
                    explain.analyze ? ExplainMode::kAnalyze : ExplainMode::kPlan, task)) {
    lines.Append<std::string_view>(line);
  }
  return {.tag = "EXPLAIN",
          .returns_rows = true,
          .schema = ExplainSchema(),
          .next = [rows = std::optional<Batch>({lines.size(), {lines}})]() mutable {
            return std::exchange(rows, std::nullopt);
          }};
}

Schema ExplainSchema() { return {{"QUERY PLAN", kTextType}}; }

}  // namespace orrery
