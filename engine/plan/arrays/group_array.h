#pragma once

#include <memory>
#include <optional>

#include "engine/plan/estimator.h"
#include "engine/plan/relation.h"

// Where two aggregates are joined there is no star to take either. So one fills arrays that are
// scanned as a star's first table. Unlike other arrays, these have a row for the key NULL.

namespace orrery::planning {

/// Holds the columns that are `read`. Null unless the plan has one row for each `key`, which has
/// codes, and the arrays would be large and full enough, and fit.
[[nodiscard]] std::shared_ptr<ArrayTable> ArrayOfGroups(const Plan& groups, ColumnId key,
                                                        const ColumnSet& read, Estimator& estimator,
                                                        const BuildContext& context);

[[nodiscard]] StarQuery StarOfGroups(const ArrayTable& groups);
[[nodiscard]] inline bool IsStarOfGroups(const StarQuery& star) {
  return star.tables.front().method == JoinMethod::kArray;
}

/// The column of `other` that `term` compares with the key of such a star, if NULL matches NULL.
[[nodiscard]] std::optional<ColumnId> KeyMatchingNulls(const ExpressionPtr& term,
                                                       const StarQuery& star, const Plan& other);

}  // namespace orrery::planning
