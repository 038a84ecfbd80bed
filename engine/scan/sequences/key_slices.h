#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/scan/rows/extent.h"

namespace orrery::scan {

/// Cuts the rows of all segments into ascending ranges of the first column of the sort key. Equal
/// values are in one slice.
class KeySlices {
 public:
  /// Rows `first` to `end - 1` of a block.
  struct Part {
    const Piece* piece = nullptr;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  /// It points into `extent`. Slices have about so many blocks' worth, or more where values repeat.
  KeySlices(const Extent& extent, std::size_t target_blocks);

  [[nodiscard]] std::size_t size() const { return slices_.size(); }
  /// By segment, and then in stored order.
  [[nodiscard]] std::span<const Part> operator[](std::size_t slice) const { return slices_[slice]; }
  /// If so, the last slice has just the NULLs.
  [[nodiscard]] bool has_nulls() const { return has_nulls_; }
  [[nodiscard]] std::size_t MostRows() const;

 private:
  std::vector<std::vector<Part>> slices_;
  bool has_nulls_ = false;
};

}  // namespace orrery::scan
