#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/scan/rows/row_mask.h"
#include "engine/scan/rows/table_rows.h"
#include "runtime/budgeted_array.h"

namespace orrery::scan {

/// A folded filter: a bit for each position of an axis that passes.
///
/// Thread safety: `Add` is safe together with itself; after `Seal` everything is.
class PositionSet {
 public:
  /// From one position in the set to another. Not all between them need be.
  struct Span {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };

  PositionSet(std::size_t size, MemoryBudget& memory);

  /// `positions` ascend.
  void Add(Rows positions);
  void AddRange(std::size_t first, std::size_t count);
  /// Adds `first + i` for each row `i` of the mask.
  void AddMask(std::size_t first, const RowMask& mask);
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
  /// They ascend, and hold the whole set. If it has few runs, each is a span. Otherwise each long
  /// run is, and so is whatever lies between long runs and long gaps.
  [[nodiscard]] std::span<const Span> spans() const { return spans_; }

  /// Clears row `i` of the mask unless position `first + i` is in the set.
  void Intersect(std::size_t first, RowMask& mask) const;

 private:
  [[nodiscard]] std::size_t CountBelow(std::size_t position) const;
  /// The first position from `from` on that is in the set, or that is not. At most the size.
  [[nodiscard]] std::size_t Next(std::size_t from, bool is_in) const;
  void AddSpanWithin(std::size_t first, std::size_t end);
  void FindLongSpans();

  std::size_t size_;
  BudgetedArray<std::uint64_t> words_;
  /// For each word, the number of bits in those before it.
  BudgetedArray<std::uint32_t> ranks_;
  std::vector<Span> spans_;
};

}  // namespace orrery::scan
