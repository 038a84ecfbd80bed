#pragma once

#include <algorithm>
#include <cstdint>

#include "proto/types/column.h"
#include "runtime/task_context.h"

namespace orrery {

/// The integers from `min` to `max`, as places in an array.
struct IntegerSpan {
  std::int64_t min = 0;
  std::int64_t max = 0;

  /// The least span that has every value but NULL. Requires: a column of 64-bit integers.
  static IntegerSpan Of(const Column& values, const TaskContext& context);

  [[nodiscard]] bool HasAtMost(std::uint64_t count) const {
    return static_cast<std::uint64_t>(max) - min < count;
  }

  /// The one place of all values that the span lacks. Requires: there are some.
  [[nodiscard]] std::uint64_t outside() const { return static_cast<std::uint64_t>(max) - min + 1; }
  [[nodiscard]] std::uint64_t PlaceOf(std::int64_t value) const {
    return std::min(static_cast<std::uint64_t>(value) - min, outside());
  }
};

}  // namespace orrery
