#include "engine/api/query_result.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <optional>
#include <set>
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
      : snapshot(std::move(pinned)),
        task(context),
        running(std::move(query), task, snapshot.get()) {}

  std::shared_ptr<const Snapshot> snapshot;
  TaskContext task;
  RunningQuery running;
};

bool HasName(std::string_view text, std::string_view name) {
  const auto is_in_word = [&](std::size_t at) {
    return at < text.size() && (absl::ascii_isalnum(text[at]) || text[at] == '_');
  };
  for (std::size_t at = text.find(name); at != std::string_view::npos;
       at = text.find(name, at + 1)) {
    if (!is_in_word(at - 1) && !is_in_word(at + name.size())) {
      return true;
    }
  }
  return false;
}

/// Keeps only the kind of a step that has a hidden name, since its constants may be secret too.
std::string Masked(const std::string& line, const std::set<std::string>& hidden_names) {
  if (std::ranges::none_of(hidden_names, [&](const auto& name) { return HasName(line, name); })) {
    return line;
  }
  std::size_t end = std::min(line.find(' ', line.find_first_not_of(' ')), line.size());
  for (const std::string_view second : {" join ", " aggregate "}) {
    end += line.compare(end, second.size(), second) == 0 ? second.size() - 1 : 0;
  }
  return line.substr(0, end) + " (hidden)";
}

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

Result ExplainResult(ExplainStatement explain, const Snapshot& snapshot, const TaskContext& task) {
  Column lines(kTextType);
  for (const std::string& line :
       ExplainQuery(std::move(explain.query), snapshot,
                    explain.analyze ? ExplainMode::kAnalyze : ExplainMode::kPlan,
                    explain.hidden_views, task)) {
    lines.Append<std::string_view>(Masked(line, explain.hidden_names));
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
