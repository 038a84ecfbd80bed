#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/budgeted_array.h"

namespace orrery {

inline constexpr std::string_view kDistinctPurpose = "count(DISTINCT)";

/// A set of digits for each slot. A set starts as a list, which may repeat digits until it fills,
/// and becomes a bitmap once that is no larger.
///
/// Thread safety: one thread at a time, though the const calls are safe together.
class DigitSets {
 public:
  using Rows = std::span<const std::uint32_t>;

  DigitSets(std::uint64_t radix, MemoryBudget& memory);
  DigitSets(const DigitSets&) = delete;
  DigitSets& operator=(const DigitSets&) = delete;
  ~DigitSets();

  [[nodiscard]] std::size_t slot_count() const { return sets_.size(); }

  /// These throw kResourceExhausted.
  void GrowTo(std::size_t slot_count) { sets_.GrowTo(slot_count); }
  void Insert(Rows slots, Rows digits);
  void Insert(std::uint32_t slot, Rows digits);
  /// `words` has a bit for each digit, and need not be aligned.
  void InsertBitmap(std::uint32_t slot, const char* words);

  /// Null while the set is a list.
  [[nodiscard]] const std::uint64_t* bitmap(std::uint32_t slot) const {
    return sets_[slot].is_bitmap() ? static_cast<const std::uint64_t*>(sets_[slot].data) : nullptr;
  }
  /// Empty for a bitmap.
  [[nodiscard]] Rows list(std::uint32_t slot) const {
    const Set& set = sets_[slot];
    return {static_cast<const std::uint32_t*>(set.data), set.is_bitmap() ? 0 : set.size};
  }

 private:
  struct Set {
    void* data;
    std::uint32_t size;
    std::uint32_t capacity;

    [[nodiscard]] bool is_bitmap() const { return size > capacity; }
  };

  [[nodiscard]] void* Allocate(std::size_t bytes);
  void RemoveRepeats(Set& set);
  /// Leaves a bitmap, or a list with room for `count` more.
  void MakeRoom(Set& set, std::size_t count);

  const std::size_t bitmap_words_;
  BudgetedArray<Set> sets_;
  /// All zero between calls.
  BudgetedArray<std::uint64_t> seen_;
  std::size_t bytes_ = 0;
  MemoryReservation reservation_;
};

inline bool TestBit(const std::uint64_t* words, std::uint32_t bit) {
  return (words[bit / 64] >> (bit % 64) & 1) != 0;
}
inline void SetBit(std::uint64_t* words, std::uint32_t bit) {
  words[bit / 64] |= std::uint64_t{1} << (bit % 64);
}

/// Sets the bits, and returns how many were not set before.
inline std::size_t SetNewBits(DigitSets::Rows bits, std::uint64_t* words) {
  std::size_t count = 0;
  for (const std::uint32_t bit : bits) {
    count += TestBit(words, bit) ? 0 : 1;
    SetBit(words, bit);
  }
  return count;
}
/// Zeroes each word that holds one of the bits.
inline void ClearWords(DigitSets::Rows bits, std::uint64_t* words) {
  for (const std::uint32_t bit : bits) {
    words[bit / 64] = 0;
  }
}

}  // namespace orrery
