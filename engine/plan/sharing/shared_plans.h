#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/plan/estimator.h"
#include "engine/plan/relation.h"
#include "engine/plan/sharing/shared_rows.h"

namespace orrery::planning {

/// Finds the subplans that a query repeats, such as the uses of a WITH query, and builds them so
/// that they are computed once. Filters have been pushed into each, so only those that still give
/// the same rows are shared.
class SharedPlans {
 public:
  /// Builds an operator that gives exactly these columns.
  using Builder = std::function<OperatorPtr(PlanPtr, const Layout&)>;

  /// It points into `plan`, whose steps must stay where they are until they are built.
  SharedPlans(Plan& plan, Estimator& estimator, const BuildContext& context);

  [[nodiscard]] bool Has(const Plan& plan) const;
  /// Requires: `Has(*plan)`.
  [[nodiscard]] OperatorPtr Build(PlanPtr plan, const ColumnSet& needed, const Builder& build);

 private:
  class Finder;

  struct Source {
    PlanPtr plan;
    /// What any of its uses reads.
    ColumnSet read;
    std::shared_ptr<SharedRows> rows;
  };
  struct Use {
    std::size_t source = 0;
    Layout outputs;
    /// Lines up with `outputs`.
    Layout in_source;
  };

  const BuildContext& context_;
  std::vector<Source> sources_;
  std::unordered_map<const Plan*, Use> uses_;
};

}  // namespace orrery::planning
