#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// One plan that computes what several do. They give the same rows, though each may read other
/// columns of its tables and compute other aggregates and windows.
///
/// Aggregates without groups may also differ in how they filter one dimension. The merged plan then
/// scans the rows that any of them wants, and each aggregate gets its own filter.
class MergedPlan {
 public:
  /// Says whether a step's rows are few enough to be filtered once more for each aggregate.
  using SelectivityTest = std::function<bool(const Plan&)>;

  /// It keeps the ids of `first`.
  MergedPlan(const Plan& first, SelectivityTest is_selective)
      : plan_(CopyOf(first)), is_selective_(std::move(is_selective)) {}

  /// For each output of `other`, the column that now gives it. None if they cannot be merged.
  [[nodiscard]] std::optional<Layout> Add(const Plan& other);

  [[nodiscard]] PlanPtr Release() { return std::move(plan_); }

 private:
  class Matcher;

  PlanPtr plan_;
  SelectivityTest is_selective_;
  /// The filter that has become an OR of the plans' filters, or null.
  FilterNode* widened_ = nullptr;
};

}  // namespace orrery::planning
