#pragma once

#include <optional>
#include <vector>

#include "engine/plan/plan_tree.h"
#include "engine/plan/relation.h"

namespace orrery::planning {

/// Something that is joined: a star of one or more tables, or any other plan.
struct JoinInput {
  std::optional<StarQuery> star;
  PlanPtr plan;
  /// An inner join has no condition here, as its conditions are the graph's. A join of any other
  /// kind has this input on its right, and on its left whatever its condition reads.
  JoinNode join;
  /// These fill tables of the star.
  std::vector<EarlySubquery> subqueries;
  /// About the share of the first table's rows that are present, if it is an array.
  double filled_share = 1;

  [[nodiscard]] Layout Columns() const;
};

/// A tree of joins and filters, without the order in which it was written: the product of the inner
/// inputs, joined to each other input in turn, and then filtered. It holds no full join.
struct JoinGraph {
  std::vector<JoinInput> inputs;
  Conditions conditions;

  /// Each table starts as a star of its own.
  static JoinGraph Of(PlanPtr plan);

  /// Whether the graph takes the plan's top node apart.
  static bool Absorbs(const Plan& plan);
};

/// Adds conditions that follow from the graph's own and that spare reading or joining rows.
void DeriveFilters(JoinGraph& graph);

/// Makes an anti join of a left join from which only the unmatched rows, and no columns, are taken.
void FindAntiJoins(JoinGraph& graph, const ColumnSet& needed);

/// The sets of columns that the graph's conditions make equal.
[[nodiscard]] std::vector<Layout> EqualColumns(const JoinGraph& graph);

/// Moves each table that is joined by its primary key into the star that holds the key.
void GrowStars(JoinGraph& graph);

}  // namespace orrery::planning
