#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// Aggregates in two steps of a plan: the first gives parts for fine groups, and the second merges
/// the parts of each coarse group. Every column has an id of its own.
struct TwoStages {
  /// None if one of the aggregates cannot be split.
  [[nodiscard]] static std::optional<TwoStages> Of(std::span<const NamedAggregate> aggregates,
                                                   ColumnRegistry& columns);

  /// The second stage, which gives the columns of `node`, over rows that hold the parts. The
  /// expressions of its groups must read those rows.
  [[nodiscard]] PlanPtr Merge(AggregateNode node, PlanPtr input,
                              const ColumnRegistry& columns) const;

  std::vector<NamedAggregate> parts;
  /// One for each part.
  std::vector<NamedAggregate> merges;
  std::vector<NamedExpression> results;
  /// Left to the second stage. They read no column of the first, and ignore repeats.
  std::vector<NamedAggregate> kept;
};

/// Whether a first stage may compute it for rows that the query would have left out.
[[nodiscard]] bool CannotFail(const Aggregate& part);

/// The columns of `rows` among `read`, or none if grouping by them could lose a value.
[[nodiscard]] Layout FineGroups(const Plan& rows, const ColumnSet& read,
                                const ColumnRegistry& columns);

/// Groups `rows` by `keys`, and returns how the steps above must now read those. It has changed the
/// groups of `second` so.
Substitution AddFirstStage(PlanPtr& rows, const Layout& keys, std::vector<NamedAggregate> parts,
                           AggregateNode& second, ColumnRegistry& columns);

}  // namespace orrery::planning
