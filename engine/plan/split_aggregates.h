#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/logical/logical_plan.h"

namespace orrery::planning {

/// Aggregates, as steps that can be taken over parts of their groups.
struct SplitAggregates {
  /// These read the rows.
  std::vector<NamedAggregate> parts;
  /// For each part, an aggregate that reads its results and has the same id and type. It may read
  /// its own results in turn.
  std::vector<NamedAggregate> merges;
  /// The original aggregates, under their ids, in terms of the parts.
  std::vector<NamedExpression> results;
};

/// The aggregate that merges a part's `results`.
[[nodiscard]] Aggregate MergeOfResults(const Aggregate& part, ExpressionPtr results);

/// Nothing if one of the aggregates needs all its rows at once, or would round or fail otherwise.
[[nodiscard]] std::optional<SplitAggregates> TryToSplit(std::span<const NamedAggregate> aggregates,
                                                        ColumnRegistry& columns);

}  // namespace orrery::planning
