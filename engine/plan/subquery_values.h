#pragma once

#include "engine/plan/relation.h"

namespace orrery::planning {

/// What a subquery's integers take for each row, at most, if their bounds are not known.
inline constexpr double kBytesPerCollectedValue = 72;

/// Runs the subquery, and gives `member IN (SELECT value FROM rows)` as a test of `member` alone.
/// A list of constants is charged to `reservation`.
[[nodiscard]] ExpressionPtr TestOfValues(const EarlySubquery& subquery, const TaskContext& task,
                                         MemoryReservation& reservation);

}  // namespace orrery::planning
