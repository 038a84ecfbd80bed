#pragma once

#include <memory>
#include <vector>

#include "engine/logical/logical_plan.h"
#include "runtime/task_context.h"

// The rewrites of a logical plan, in the order in which they run. Each keeps the query's answer.

namespace orrery::planning {

/// Writes what views and subqueries compute into the expressions that use it, so that only joins
/// and filters lie between an aggregate and its tables. Drops sorts whose order nothing sees.
void FlattenProjections(Query& query);

/// Moves each condition down to the first step that can test it, and makes an outer join inner
/// where its unmatched rows would fail one.
void PushFilters(Query& query);

/// Reads the paths of JSON that tables store, such as `properties ->> 'plan'`, as columns. The plan
/// then scans the tables that this returns, which must outlive it.
[[nodiscard]] std::vector<std::shared_ptr<const Table>> ReadStoredPaths(Query& query,
                                                                        const TaskContext& context);

/// Drops the columns that nothing reads, and the joins that cannot change the answer. A join that
/// can only drop rows becomes a semi join.
void PrunePlan(Query& query);

/// Leaves the plan flat, filtered and pruned, as rollups are matched and regrouping needs it.
inline void Normalise(Query& query) {
  FlattenProjections(query);
  PushFilters(query);
  PrunePlan(query);
}

/// Moves joins and aggregates to where a star scan can compute them. If it changes anything it
/// returns true, and the plan must be normalised again.
[[nodiscard]] bool Regroup(Query& query);

/// Moves a semi join on several grouping columns above its aggregate, which then sees only tables.
void LiftSemiJoins(Plan& plan);

/// Moves each fence to the top of the joins around it, so that they can still make one star, and
/// drops it if nothing there may fail.
void RaiseFences(PlanPtr& plan);

}  // namespace orrery::planning
