#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/plan/plan_tree.h"
#include "engine/plan/sequences/oriented_calls.h"
#include "engine/scan/sequences/sequence_scan.h"

namespace orrery::planning {

/// The top steps of a plan, if one pass in the order of a table's sort key may compute them. From
/// the top they are an aggregate, a filter, and windows, which may have filters between them; or
/// only an aggregate that has a funnel.
struct SequenceSteps {
  std::optional<AggregateNode> aggregate;
  /// May be null.
  ExpressionPtr filter;
  OrientedCalls windows;
  /// By projections under and between the windows.
  Substitution computed;
  /// These read the columns of the input.
  std::vector<ExpressionPtr> partition;
  std::vector<SequenceKey> order;
  /// Whether the aggregate's groups are `partition`, and the pass can keep its states.
  bool aggregates_partitions = false;

  [[nodiscard]] bool FollowsSortKeyOf(const ScanNode& scan) const;
};

struct FoundSequence {
  SequenceSteps steps;
  /// What lies below them.
  PlanPtr* input = nullptr;
  /// The columns that they read.
  ColumnSet read;
};

/// Takes no step below the top that `is_shared`.
[[nodiscard]] std::optional<FoundSequence> FindSequence(
    Plan& top, const ColumnRegistry& columns, const std::function<bool(const Plan&)>& is_shared);

}  // namespace orrery::planning
