#pragma once

#include <span>

#include "engine/plan/rollups/matching.h"

namespace orrery::planning {

/// Facts that the rollup's rows do not stand for.
struct ScannedFacts {
  const Table* facts = nullptr;
  /// May be null.
  ExpressionPtr condition;
};

/// The plan that gives what the aggregate `step` does, from the rollup's `rows` and those facts.
[[nodiscard]] PlanPtr ServedPlan(const Plan& step, const StarQuestion& question, RollupMatch match,
                                 const Table& rows, std::span<const ScannedFacts> scanned,
                                 ColumnRegistry& columns);

}  // namespace orrery::planning
