#pragma once

#include <memory>
#include <optional>
#include <span>

#include "engine/operators/join_index.h"

namespace orrery {

/// Up to two inequalities between the sides of a join.
struct JoinRange {
  struct Bound {
    ExpressionPtr held;
    ExpressionPtr streamed;
    bool allows_equal = false;
  };

  /// The held value is below the streamed one.
  std::optional<Bound> below;
  /// The held value is above the streamed one.
  std::optional<Bound> above;

  /// Prefers two that share a value, as those of BETWEEN do.
  static JoinRange Of(std::span<const ExpressionPtr> conditions, const ColumnSet& streamed);

  [[nodiscard]] bool empty() const { return !below && !above; }
};

/// Sorts the held rows, and gives a streamed row the stretches of them that may meet `range`: all
/// rows, if that is empty. The join must still test its conditions.
[[nodiscard]] std::unique_ptr<JoinIndex> MakeRangeIndex(const JoinRange& range,
                                                        const Layout& streamed, const Layout& held,
                                                        const Batch& rows,
                                                        const TaskContext& context);

}  // namespace orrery
