#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "engine/expression/context.h"
#include "engine/expression/expression.h"
#include "proto/types/column.h"

namespace orrery {

/// An argument that tells how long after `time` another may come: a constant bigint in the time's
/// own unit or, where the calendar decides, the last such time. `length` is the first argument of
/// `function`. Throws: kInvalidArgument.
[[nodiscard]] ExpressionPtr BindTimeLimit(std::string_view function, const ExpressionPtr& time,
                                          ExpressionPtr length, const ExpressionContext& context);

/// Reads such an argument.
class TimeLimit {
 public:
  TimeLimit(const Expression& time, const Expression& limit);

  [[nodiscard]] bool is_fixed() const { return is_fixed_; }

  /// Requires: `is_fixed()`.
  [[nodiscard]] std::int64_t DeadlineOf(std::int64_t time) const {
    if (time > latest_ - length_) {
      return std::max(time, latest_);
    }
    return time == kTimeMinusInfinity && latest_ != kTimeInfinity ? time : time + length_;
  }
  [[nodiscard]] Column DeadlinesOf(const Column& times, const Column& limits) const;

 private:
  bool is_fixed_;
  std::int64_t length_;
  /// Of the finite times.
  std::int64_t latest_;
};

}  // namespace orrery
