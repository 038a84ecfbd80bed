#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "engine/execution/operator.h"
#include "engine/logical/logical_plan.h"

namespace orrery {

/// How to reach the groups of one grouping set.
struct SetSources {
  /// Runs a plain GROUP BY over the input.
  std::function<OperatorPtr(AggregateNode)> aggregate_input;
  /// For each aggregate, one of the same id that combines the results of finer groups. Without
  /// them every set reads the input.
  std::optional<std::vector<NamedAggregate>> merges;
  /// Reading the input again is cheaper than merging more groups than this. Without a limit, the
  /// input is read only for the sets that no other contains.
  std::uint64_t max_merged_groups = std::numeric_limits<std::uint64_t>::max();
};

/// Computes each grouping set from the smallest result of a finer one, where that is possible.
[[nodiscard]] OperatorPtr MakeGroupingSets(AggregateNode node, SetSources sources,
                                           const TaskContext& context);

/// Whether `finer` groups by all that `coarser` does.
[[nodiscard]] bool ContainsSet(const std::vector<std::size_t>& finer,
                               const std::vector<std::size_t>& coarser);

}  // namespace orrery
