#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "engine/scan/filters/filter.h"

namespace orrery::scan {

/// What a conjunction of comparisons with constants leaves of some columns of an extent's table.
class ColumnRanges {
 public:
  explicit ColumnRanges(const Extent& extent) : extent_(extent) {}

  /// False, with nothing done, unless the term bounds a column of 64-bit integers without codes.
  bool TryAdd(const Expression& term);
  /// One for each column.
  [[nodiscard]] std::vector<FilterPtr> MakeFilters() const;

 private:
  struct Interval {
    Int128 low = std::numeric_limits<std::int64_t>::min();
    Int128 high = std::numeric_limits<std::int64_t>::max();
  };

  const Extent& extent_;
  std::map<std::size_t, Interval> intervals_;
};

/// For an OR of a few such conjunctions. Null for anything else.
[[nodiscard]] FilterPtr TryAnyRangesFilter(const Extent& extent, const Expression& condition);

}  // namespace orrery::scan
