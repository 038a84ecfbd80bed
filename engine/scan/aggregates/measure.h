#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/scan/rows/extent.h"

namespace orrery::scan {

/// No value is below `min` or above `max`.
struct Bounds {
  std::int64_t min = 0;
  std::int64_t max = 0;

  [[nodiscard]] Int128 magnitude() const { return std::max(-Int128{min}, Int128{max}); }
  [[nodiscard]] bool fits_32_bits() const { return magnitude() < Int128{1} << 31; }
};

/// A measure's value for each row of a frame.
struct MeasureValues {
  MeasureValues(Bounds value_bounds, bool has_32_bits)
      : bounds(value_bounds), is_narrow(has_32_bits) {}

  template <typename T>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(room.data());
  }
  [[nodiscard]] Lanes lanes() const { return {room.data(), is_narrow}; }
  /// Calls `visit` with a pointer to 32-bit or to 64-bit integers.
  template <typename Visitor>
  void Visit(Visitor visit) const {
    is_narrow ? visit(data<std::int32_t>()) : visit(data<std::int64_t>());
  }

  Bounds bounds;
  bool is_narrow;
  Scratch<std::int64_t> room;
  /// None if no row is NULL. A NULL's place may hold anything, and any reader may overwrite it.
  std::optional<RowMask> nulls;
};

using MeasureValuesPtr = std::shared_ptr<const MeasureValues>;

/// The units of a constant that is not NULL, if they fit 64 bits. Requires: as for `MeasureSet`.
[[nodiscard]] std::optional<std::int64_t> SmallConstant(const Expression& expression);

class MeasureReader;

/// Computes an exact number, date or time in plain 32-bit or 64-bit arithmetic, where bounds on its
/// columns prove that nothing overflows.
///
/// Thread safety: safe.
class Measure {
 public:
  virtual ~Measure() = default;

  /// Null where there is no such proof: the caller then needs the general evaluator.
  [[nodiscard]] virtual MeasureValuesPtr Compute(MeasureReader& reader) const = 0;
  /// Whether `Compute` is quick for each row, and raises no error for any.
  [[nodiscard]] virtual bool is_plain() const { return true; }

  /// How many measures and other users read it.
  std::size_t user_count = 0;
};

/// Reads the measures of one frame, and keeps what several need until the last has had it.
class MeasureReader {
 public:
  explicit MeasureReader(Frame& frame) : frame_(frame) {}

  [[nodiscard]] Frame& frame() const { return frame_; }
  /// See `Measure::Compute`.
  [[nodiscard]] MeasureValuesPtr Read(const Measure& measure);

 private:
  struct Kept {
    const Measure* measure = nullptr;
    MeasureValuesPtr values;
    std::size_t reads_left = 0;
  };

  Frame& frame_;
  absl::InlinedVector<Kept, 8> kept_;
};

/// Makes and owns measures, one for all equal expressions and parts of them.
class MeasureSet {
 public:
  /// The extent must outlive the last `Add`.
  explicit MeasureSet(const Extent& extent) : extent_(extent) {}

  /// Requires: an exact number, or a type held in 64-bit integers.
  const Measure& Add(const ExpressionPtr& expression);

 private:
  [[nodiscard]] std::unique_ptr<Measure> Make(const ExpressionPtr& expression);
  [[nodiscard]] std::unique_ptr<Measure> TryCombined(const Expression& expression);

  const Extent& extent_;
  std::vector<std::pair<ExpressionPtr, std::unique_ptr<Measure>>> measures_;
};

}  // namespace orrery::scan
