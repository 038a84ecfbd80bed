#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/logical/logical_plan.h"
#include "runtime/task_context.h"
#include "storage/table/snapshot.h"

namespace orrery::planning {

/// For EXPLAIN: which rollup serves an aggregate, or why none does.
struct RollupNote {
  std::string text;
  /// The materialized view that it names, or 0.
  std::uint64_t view = 0;
};

/// Replaces one query's star aggregates with plans that read rollups, and tells the learner of
/// those that none serves.
class RollupServing {
 public:
  enum class Purpose { kRun, kExplain };

  /// The query is bound to `snapshot`. With none, or no rollups in the context, this does nothing.
  RollupServing(const Snapshot* snapshot, const TaskContext& context, Purpose purpose,
                bool hides_rows)
      : snapshot_(snapshot), context_(context), purpose_(purpose), hides_rows_(hides_rows) {}

  /// For a plan that is flat, filtered and pruned. A later call passes over the facts that an
  /// earlier one has looked at. True if the plan now scans no table but for a served aggregate.
  bool Serve(Query& query);

  /// What the plan now points into.
  [[nodiscard]] const std::vector<std::shared_ptr<const Table>>& tables() const { return tables_; }
  /// Of those, the rows of rollups.
  [[nodiscard]] const std::vector<const Table*>& rollup_rows() const { return rollup_rows_; }
  [[nodiscard]] const std::vector<RollupNote>& notes() const { return notes_; }

 private:
  class Choice;

  bool ServeWithin(PlanPtr& plan, ColumnRegistry& columns);
  bool ServeAggregate(PlanPtr& step, ColumnRegistry& columns);

  const Snapshot* snapshot_;
  const TaskContext& context_;
  const Purpose purpose_;
  const bool hides_rows_;
  std::vector<TableId> facts_seen_;
  std::size_t seen_by_earlier_calls_ = 0;
  std::vector<std::shared_ptr<const Table>> tables_;
  std::vector<const Table*> rollup_rows_;
  std::vector<RollupNote> notes_;
};

}  // namespace orrery::planning
