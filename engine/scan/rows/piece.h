#pragma once

#include <cstddef>
#include <cstdint>

#include "storage/table/segment.h"

namespace orrery::scan {

/// The unit of a scan: one block on disk or, without a segment, a range of row numbers.
struct Piece {
  const Segment* segment = nullptr;
  std::uint32_t segment_number = 0;
  std::uint32_t block = 0;
  std::uint64_t first_row = 0;
  std::uint32_t row_count = 0;

  [[nodiscard]] bool is_block() const { return segment != nullptr; }
  /// See `ScanColumn::kRowId`.
  [[nodiscard]] std::int64_t first_row_id() const {
    return is_block() ? std::int64_t{segment_number} << 40 | std::int64_t{block} << 14
                      : static_cast<std::int64_t>(first_row);
  }
  [[nodiscard]] const BlockStatistics& statistics(std::size_t column) const {
    return segment->statistics(block, column);
  }
  [[nodiscard]] ColumnBlock Read(std::size_t column) const { return segment->Read(block, column); }
};

/// Bounds on the positions that a piece's rows have on an axis.
struct Reach {
  /// Of those above 0. There are none if `first > last`.
  std::uint32_t first = 1;
  std::uint32_t last = 0;
  bool zero = false;

  static Reach OfCodes(const BlockStatistics& statistics) {
    return statistics.all_null()
               ? Reach{.zero = true}
               : Reach{statistics.min_code, statistics.max_code, statistics.null_count > 0};
  }

  [[nodiscard]] std::size_t count() const {
    return first > last ? 0 : std::size_t{last} - first + 1;
  }

  void Cover(const Reach& other) {
    if (other.count() > 0) {
      const bool was_empty = count() == 0;
      first = was_empty || other.first < first ? other.first : first;
      last = was_empty || other.last > last ? other.last : last;
    }
    zero = zero || other.zero;
  }
};

}  // namespace orrery::scan
