#pragma once

#include <cstddef>
#include <cstdint>

namespace orrery {

/// Where a row on disk lies. As one number it is the row's id, and ids order as places do.
struct RowPlace {
  static constexpr int kBlockShift = 14;
  static constexpr int kSegmentShift = 40;

  /// A position in a list of segments.
  std::size_t segment = 0;
  std::size_t block = 0;
  std::size_t row = 0;

  [[nodiscard]] static RowPlace Of(std::int64_t id) {
    const auto bits = static_cast<std::size_t>(id);
    return {bits >> kSegmentShift, (bits & ((std::size_t{1} << kSegmentShift) - 1)) >> kBlockShift,
            bits & ((std::size_t{1} << kBlockShift) - 1)};
  }
  [[nodiscard]] std::int64_t id() const {
    return static_cast<std::int64_t>(segment << kSegmentShift | block << kBlockShift | row);
  }
};

}  // namespace orrery
