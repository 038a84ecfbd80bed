#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/budgeted_array.h"

namespace orrery {

/// A bag of words for each group. It lies in stretches that never move, so that bags can be
/// joined without copying.
///
/// Thread safety: one thread at a time, though the const calls are safe together.
class WordLists {
 public:
  using Words = std::span<const std::uint64_t>;

  explicit WordLists(MemoryBudget& memory);

  void GrowTo(std::size_t group_count) { lists_.GrowTo(group_count); }

  void Add(std::uint32_t group, std::uint64_t word) {
    List& list = lists_[group];
    if (list.next == list.end) [[unlikely]] {
      OpenStretch(list);
    }
    *list.next++ = word;
  }
  /// Room for at least one and at most `wanted` more words, which the caller must write.
  [[nodiscard]] std::span<std::uint64_t> Extend(std::uint32_t group, std::size_t wanted);
  /// Adds group `from[i]` of `other` to group `to[i]`. `other` need not outlive this.
  void Join(const WordLists& other, std::span<const std::uint32_t> from,
            std::span<const std::uint32_t> to);

  /// Replaces the contents of `stretches`.
  void ListStretches(std::uint32_t group, std::vector<Words>& stretches) const;

 private:
  struct List {
    /// The stretch that is being filled.
    std::uint64_t* first;
    std::uint64_t* next;
    std::uint64_t* end;
    /// The last of the others, counted from 1.
    std::size_t last_full;
  };
  struct FullStretch {
    const std::uint64_t* first;
    std::size_t size;
    std::size_t previous;
  };
  struct Slabs;

  void OpenStretch(List& list);
  void Link(List& list, Words words);

  BudgetedArray<List> lists_;
  BudgetedArray<FullStretch> full_;
  /// Its own, and then those that it has borrowed from.
  std::vector<std::shared_ptr<Slabs>> slabs_;
  std::span<std::uint64_t> unused_;
};

}  // namespace orrery
