#include "storage/rollups/key_marks.h"

#include <algorithm>
#include <bit>

namespace orrery::rollup_storage {
namespace {

/// Any set within a shorter range takes a few kilobytes.
constexpr std::size_t kLeastFilledRange = 16384;

/// The bits of word `index` that lie within the range.
std::uint64_t BitsWithin(OrdinalRange range, std::size_t index) {
  constexpr std::uint64_t kAll = ~std::uint64_t{0};
  return (index == range.first / kOrdinalsPerWord ? kAll << range.first % kOrdinalsPerWord : kAll) &
         (index == range.last / kOrdinalsPerWord
              ? kAll >> (kOrdinalsPerWord - 1 - range.last % kOrdinalsPerWord)
              : kAll);
}

}  // namespace

KeyMarks::KeyMarks(std::size_t limit, const TaskContext& context)
    : word_count_(limit / kOrdinalsPerWord + 1) {
  workers_.reserve(context.worker_count());
  while (workers_.size() < context.worker_count()) {
    workers_.emplace_back(context.memory, "Finding the keys that a rollup uses");
  }
}

std::span<std::uint64_t> KeyMarks::WordsOf(std::size_t worker) {
  workers_[worker].GrowTo(word_count_);
  return workers_[worker].span();
}

void KeyMarks::Mark(std::span<const Code> ordinals, std::size_t worker) {
  const std::span<std::uint64_t> words = WordsOf(worker);
  for (const Code ordinal : ordinals) {
    words[ordinal / kOrdinalsPerWord] |= std::uint64_t{1} << ordinal % kOrdinalsPerWord;
  }
}

bool KeyMarks::HasAll(OrdinalRange range, std::size_t worker) const {
  const std::span<const std::uint64_t> words = workers_[worker].span();
  for (std::size_t index = range.first / kOrdinalsPerWord; index <= range.last / kOrdinalsPerWord;
       ++index) {
    if (words.empty() || (~words[index] & BitsWithin(range, index)) != 0) {
      return false;
    }
  }
  return true;
}

void KeyMarks::Mark(const OrdinalSet& set) {
  const std::span<std::uint64_t> words = WordsOf(0);
  set.ForEachWord([&](std::uint32_t index, std::uint64_t bits) { words[index] |= bits; });
}

std::span<std::uint64_t> KeyMarks::UnitedWords() {
  const std::span<std::uint64_t> words = WordsOf(0);
  for (const BudgetedArray<std::uint64_t>& other : std::span(workers_).subspan(1)) {
    for (std::size_t index = 0; index < other.size(); ++index) {
      words[index] |= other[index];
    }
  }
  words[0] &= ~std::uint64_t{1};
  return words;
}

bool KeyMarks::TryFill(OrdinalRange range) {
  if (range.size() < kLeastFilledRange) {
    return false;
  }
  const std::span<std::uint64_t> words = UnitedWords();
  std::size_t count = 0;
  for (const std::uint64_t word : words) {
    count += std::popcount(word);
  }
  if (count * 2 < range.size()) {
    return false;
  }
  for (std::size_t index = range.first / kOrdinalsPerWord; index <= range.last / kOrdinalsPerWord;
       ++index) {
    words[index] |= BitsWithin(range, index);
  }
  return true;
}

OrdinalSet KeyMarks::Finish(MemoryBudget& lasting) {
  const std::span<const std::uint64_t> words = UnitedWords();
  OrdinalRange marked;
  for (Code index = 0; index < words.size(); ++index) {
    if (const std::uint64_t word = words[index]; word != 0) {
      const Code start = index * kOrdinalsPerWord;
      marked = {marked.size() > 0 ? marked.first : start + std::countr_zero(word),
                start + static_cast<Code>(std::bit_width(word)) - 1};
    }
  }
  TryFill(marked);
  OrdinalSet set(lasting);
  for (std::uint32_t index = 0; index < words.size(); ++index) {
    set.Append({index, 1, words[index]});
  }
  return set;
}

}  // namespace orrery::rollup_storage
