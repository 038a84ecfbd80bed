#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/scan/rows/extent.h"

namespace orrery::scan {

/// No value is below `min` or above `max`.
struct Bounds {
  std::int64_t min = 0;
  std::int64_t max = 0;
};

/// Computes an exact number, date or time in plain 64-bit arithmetic, where bounds on its columns
/// prove that nothing overflows.
///
/// Thread safety: safe.
class Measure {
 public:
  virtual ~Measure() = default;

  /// Gives nothing where there is no such proof: the caller then needs the general evaluator.
  /// Flags NULL rows in `nulls`, on top of its flags if it is in use, and leaves it alone if
  /// there are none. The value in a NULL's place is within the bounds.
  [[nodiscard]] virtual std::optional<Bounds> Read(Frame& frame, std::int64_t* values,
                                                   const Scratch<std::uint8_t>& nulls) const = 0;
};

/// Requires: an exact number, or a type held in 64-bit integers.
[[nodiscard]] std::unique_ptr<const Measure> MakeMeasure(const Extent& extent,
                                                         const ExpressionPtr& expression);

}  // namespace orrery::scan
