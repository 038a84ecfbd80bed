#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/logical/logical_plan.h"
#include "runtime/task_context.h"

namespace orrery {

class Snapshot;

/// A planned query, from which the request's thread pulls the result. Nothing is read before the
/// first pull, and no worker runs between pulls, so it may be dropped at any point.
///
/// The query's snapshot and the parts of the context must outlive it.
/// Thread safety: one thread at a time, and never one of the scheduler's.
class RunningQuery {
 public:
  /// Rollups serve it only if it is given the `snapshot` that it is bound to.
  RunningQuery(Query query, const TaskContext& context, const Snapshot* snapshot = nullptr);
  RunningQuery(RunningQuery&& other) noexcept;
  RunningQuery& operator=(RunningQuery&& other) noexcept;
  ~RunningQuery();

  [[nodiscard]] const Schema& schema() const;

  /// The next rows, in order, or none at the end. A batch is never empty.
  [[nodiscard]] std::optional<Batch> Next();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

/// Each once.
[[nodiscard]] std::vector<const Table*> ScannedTables(const Plan& plan);

enum class ExplainMode {
  kPlan,
  kAnalyze,  ///< Runs the query, drops its rows, and adds each step's rows and time.
};

/// The lines of EXPLAIN. They name none of the materialized views with the ids in `hidden_views`.
[[nodiscard]] std::vector<std::string> ExplainQuery(Query query, const Snapshot& snapshot,
                                                    ExplainMode mode,
                                                    const std::set<std::uint64_t>& hidden_views,
                                                    const TaskContext& context);

}  // namespace orrery
