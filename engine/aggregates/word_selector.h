#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/aggregates/word_lists.h"
#include "runtime/budgeted_array.h"

namespace orrery {

/// Finds the words that have given places in the order of a bag, and leaves the bag as it is. Of a
/// large one, it sorts only the words between two that a sample suggests.
class WordSelector {
 public:
  explicit WordSelector(MemoryBudget& memory);

  /// Turns to another bag.
  void Reset(const WordLists& lists, std::uint32_t group);
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// For a caller that needs many places.
  void SortAll();
  /// Requires: `place < size()`.
  [[nodiscard]] std::uint64_t At(std::uint64_t place);

 private:
  void TakeSample();
  void SortBetween(std::uint64_t low, std::uint64_t high);
  [[nodiscard]] bool Covers(std::uint64_t place) const {
    return place >= below_ && place < through_high_;
  }

  std::vector<WordLists::Words> stretches_;
  std::uint64_t size_ = 0;
  std::vector<std::uint64_t> sample_;

  // In order, the bag has `below_` lesser words, then `low_` up to place `through_low_`, then
  // `between_count_` words of `between_`, and then `high_` up to place `through_high_`.
  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
  std::uint64_t below_ = 0;
  std::uint64_t through_low_ = 0;
  std::uint64_t through_high_ = 0;
  BudgetedArray<std::uint64_t> between_;
  std::size_t between_count_ = 0;
};

}  // namespace orrery
