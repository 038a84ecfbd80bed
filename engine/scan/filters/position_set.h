#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/scan/rows/row_mask.h"
#include "engine/scan/rows/table_rows.h"
#include "runtime/budgeted_array.h"

namespace orrery::scan {

/// A folded filter: a bit for each position of an axis that passes.
///
/// Thread safety: `Add` is safe together with itself; after `Seal` everything is.
class PositionSet {
 public:
  PositionSet(std::size_t size, MemoryBudget& memory);

  /// `positions` ascend.
  void Add(Rows positions);
  void AddRange(std::size_t first, std::size_t count);
  /// Call it once, after the last `Add`.
  void Seal();

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::uint64_t* words() const { return words_.data(); }
  [[nodiscard]] bool Contains(std::size_t position) const {
    return (words_[position / 64] >> (position % 64) & 1) != 0;
  }
  [[nodiscard]] std::size_t count() const { return CountBelow(size_); }
  /// How many of `count` positions from `first` on are in the set, in constant time.
  [[nodiscard]] std::size_t Count(std::size_t first, std::size_t count) const {
    return CountBelow(first + count) - CountBelow(first);
  }
  /// Whether the set is every position from `least()` to `greatest()`.
  [[nodiscard]] bool is_range() const { return count() == greatest_ - least_ + std::size_t{1}; }
  [[nodiscard]] std::uint32_t least() const { return least_; }
  [[nodiscard]] std::uint32_t greatest() const { return greatest_; }

  /// Clears row `i` of the mask unless position `first + i` is in the set.
  void Intersect(std::size_t first, RowMask& mask) const;

 private:
  [[nodiscard]] std::size_t CountBelow(std::size_t position) const;

  std::size_t size_;
  BudgetedArray<std::uint64_t> words_;
  /// For each word, the number of bits in those before it.
  BudgetedArray<std::uint32_t> ranks_;
  std::uint32_t least_ = 0;
  std::uint32_t greatest_ = 0;
};

}  // namespace orrery::scan
