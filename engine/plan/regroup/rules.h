#pragma once

#include "engine/logical/logical_plan.h"

// Each rule looks at the top of a pruned plan, and returns whether it has replaced it. What it
// makes gives the same columns, but is not flat, and its filters are not pushed down.

namespace orrery::planning {

/// Drops the branches of a UNION ALL that filters have emptied, and a union of one branch.
bool DropEmptyBranches(PlanPtr& plan, ColumnRegistry& columns);

/// Joins dimensions to each branch of a UNION ALL rather than to the whole, so that they are stars.
bool JoinWithinBranches(PlanPtr& plan, ColumnRegistry& columns);

/// Aggregates each branch of a UNION ALL, and then their groups.
bool AggregateWithinBranches(PlanPtr& plan, ColumnRegistry& columns);

/// Where distinct values are counted over a join by inequalities, as of days to the events of the
/// week before each, joins one set of the values for each day.
bool CountThroughSets(PlanPtr& plan, ColumnRegistry& columns);

/// Aggregates a star by the columns that other joins and the groups read, before those joins.
bool AggregateBeforeInnerJoins(PlanPtr& plan, ColumnRegistry& columns);
/// The same for the right side of a left join.
bool AggregateBeforeLeftJoin(PlanPtr& plan, ColumnRegistry& columns);

/// Where several aggregates differ only in a FILTER or in the conditions of a CASE, as in a pivot
/// table, aggregates once by the columns that those read, and tests them on the groups.
bool AggregateBeforeConditions(PlanPtr& plan, ColumnRegistry& columns);

/// Where a few rows are compared with an aggregate of their own group, as by a correlated subquery
/// over the same tables, computes that as a window, and spares the second scan.
bool GroupsAsWindow(PlanPtr& plan, ColumnRegistry& columns);

/// Where EXISTS asks for a row with the same key and a later or an earlier value, keeps only the
/// last or the first value of each key.
bool MatchOnlyExtremes(PlanPtr& plan, ColumnRegistry& columns);

/// Where users are counted over joins of their events to later ones, as a funnel is written in
/// plain SQL, counts them by their `window_funnel`.
bool SelfJoinsAsFunnel(PlanPtr& plan, ColumnRegistry& columns);

/// Where groups are joined to a total of the same rows, computes it from a copy of the groups,
/// which `SharedPlans` will find to be repeated.
bool TotalFromGroups(PlanPtr& plan, ColumnRegistry& columns);

// The next two remove a step that kept the conditions above it from the rows that it never gives.

/// Drops an aggregate whose groups have one row each, as a second stage's often do.
bool DropGroupsOfOneRow(PlanPtr& plan, ColumnRegistry& columns);

/// Makes INTERSECT a semi join and EXCEPT an anti join, which hold only their smaller side.
bool SetOperationAsJoin(PlanPtr& plan, ColumnRegistry& columns);

}  // namespace orrery::planning
