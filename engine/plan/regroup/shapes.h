#pragma once

#include <vector>

#include "engine/plan/plan_tree.h"

// The shapes of plan that the rules look for, and the pieces from which they build others.

namespace orrery::planning {

/// A tree of inner joins and their filters, as lists. It points into the plan.
struct InnerJoins {
  explicit InnerJoins(PlanPtr& plan);

  /// Whether the top step is an inner join, or a filter of one.
  [[nodiscard]] static bool Absorbs(const Plan& plan);

  /// Moves the inputs that are still there into a new plan, with all the conditions.
  [[nodiscard]] PlanPtr Rebuild();

  std::vector<PlanPtr*> inputs;
  /// Inner queries' first, so that one may guard the next.
  Conditions conditions;
};

/// Joins `input` to `joined`, which may be null, on the conditions that it takes from the list.
void AddInnerJoin(PlanPtr& joined, PlanPtr input, Conditions& conditions);

/// Null for any other step.
[[nodiscard]] SetNode* UnionAllOf(Plan& plan);

/// Whether it only joins and filters tables, so that a star scan could aggregate it.
[[nodiscard]] bool IsOfTables(const Plan& plan);

[[nodiscard]] std::uint64_t RowsOfLargestTable(const Plan& plan);

/// Whether an expression could tell apart values that grouping takes for one, such as 0 and -0.
[[nodiscard]] inline bool IsAmbiguousAsKey(Type type) {
  return type.has_synonyms() || type.is_float();
}

/// False if it has a fence, something volatile or a round of a recursion: these depend on where and
/// how often they are computed.
[[nodiscard]] bool IsMovable(Plan& plan);

[[nodiscard]] ExpressionPtr ColumnFor(ColumnId id, const ColumnRegistry& columns);
/// A new column of the same name and type.
[[nodiscard]] ColumnId AddColumnLike(ColumnId id, ColumnRegistry& columns);
/// Gives new ids to all that the plan defines, and adds them to `renamed`.
void RenameColumns(Plan& plan, Substitution& renamed, ColumnRegistry& columns);

/// Reads each of `from` as the same entry of `to`.
[[nodiscard]] Substitution Renaming(const Layout& from, const Layout& to,
                                    const ColumnRegistry& columns);
/// Gives each of `from` under the same entry of `to`.
[[nodiscard]] std::vector<NamedExpression> ColumnsAs(const Layout& from, const Layout& to,
                                                     const ColumnRegistry& columns);

}  // namespace orrery::planning
