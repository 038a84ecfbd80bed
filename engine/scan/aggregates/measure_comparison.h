#pragma once

#include <cstdint>
#include <optional>

#include "engine/scan/aggregates/measure.h"

namespace orrery::scan {

/// A comparison of a plain measure with another, or with a constant. It raises no error.
///
/// Thread safety: safe.
class MeasureComparison {
 public:
  /// None if the condition is anything else. `measures` must outlive the result.
  static std::optional<MeasureComparison> Of(const Expression& condition, MeasureSet& measures);

  /// Clears the bits of the rows that fail. False, with nothing done, if a side may overflow.
  /// Requires: the frame is a block's.
  [[nodiscard]] bool TryKeep(MeasureReader& reader, RowMask& mask) const;

 private:
  MeasureComparison(CompareOp op, const Measure& left) : op_(op), left_(&left) {}

  /// Requires: a constant that is not the least or greatest of 64 bits.
  void KeepCompared(const MeasureValues& values, std::int64_t constant, RowMask& mask) const;

  CompareOp op_;
  const Measure* left_;
  /// Null if the constant stands in its place.
  const Measure* right_ = nullptr;
  std::int64_t constant_ = 0;
};

}  // namespace orrery::scan
