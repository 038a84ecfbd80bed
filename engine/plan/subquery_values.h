#pragma once

#include "engine/plan/relation.h"

namespace orrery::planning {

/// What a subquery's integers take for each row, at most, if their bounds are not known.
inline constexpr double kBytesPerCollectedValue = 72;

/// The most values of any type that a subquery may put in a star's filter.
inline constexpr double kMaxListedRows = 65'536;

/// Whether a subquery gives or reads so much that the keys of the star had better narrow it.
[[nodiscard]] bool OutweighsHost(double rows, double rows_scanned, double host_rows);

/// The bytes that a subquery's values may take, since they cannot spill.
[[nodiscard]] double RoomForSubquery(const TaskContext& task);

/// Runs the subquery, and gives `member IN (SELECT value FROM rows)` as a test of `member` alone.
/// A list of constants is charged to `reservation`.
[[nodiscard]] ExpressionPtr TestOfValues(const EarlySubquery& subquery, const TaskContext& task,
                                         MemoryReservation& reservation);

}  // namespace orrery::planning
