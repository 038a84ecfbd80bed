#include "engine/aggregates/word_lists.h"

#include <algorithm>

#include "engine/aggregates/state_accumulator.h"

namespace orrery {
namespace {

constexpr std::size_t kFirstStretchWords = 4;
constexpr std::size_t kMaxStretchWords = 4096;
constexpr std::size_t kMaxSlabWords = 16 * kMaxStretchWords;

}  // namespace

struct WordLists::Slabs {
  explicit Slabs(MemoryBudget& memory) : reservation(memory, kAggregatePurpose) {}

  MemoryReservation reservation;
  std::vector<std::unique_ptr<std::uint64_t[]>> arrays;
};

WordLists::WordLists(MemoryBudget& memory)
    : lists_(memory, kAggregatePurpose),
      full_(memory, kAggregatePurpose),
      slabs_{std::make_shared<Slabs>(memory)} {}

void WordLists::OpenStretch(List& list) {
  const Words filled(list.first, list.next);
  const std::size_t size = std::clamp(filled.size() * 2, kFirstStretchWords, kMaxStretchWords);
  if (size > unused_.size()) {
    Slabs& own = *slabs_.front();
    const std::size_t words =
        std::clamp(own.reservation.bytes() / sizeof(std::uint64_t), size, kMaxSlabWords);
    own.reservation.Grow(words * sizeof(std::uint64_t));
    unused_ = {
        own.arrays.emplace_back(std::make_unique_for_overwrite<std::uint64_t[]>(words)).get(),
        words};
  }
  Link(list, filled);
  list.first = list.next = unused_.data();
  list.end = list.first + size;
  unused_ = unused_.subspan(size);
}

void WordLists::Link(List& list, Words words) {
  if (!words.empty()) {
    full_.Append({words.data(), words.size(), list.last_full});
    list.last_full = full_.size();
  }
}

std::span<std::uint64_t> WordLists::Extend(std::uint32_t group, std::size_t wanted) {
  List& list = lists_[group];
  if (list.next == list.end) {
    OpenStretch(list);
  }
  const std::span room(list.next, std::min<std::size_t>(wanted, list.end - list.next));
  list.next += room.size();
  return room;
}

void WordLists::Join(const WordLists& other, std::span<const std::uint32_t> from,
                     std::span<const std::uint32_t> to) {
  for (const std::shared_ptr<Slabs>& slabs : other.slabs_) {
    if (std::ranges::count(slabs_, slabs) == 0) {
      slabs_.push_back(slabs);
    }
  }
  std::vector<Words> stretches;
  for (std::size_t i = 0; i < from.size(); ++i) {
    other.ListStretches(from[i], stretches);
    for (const Words words : stretches) {
      Link(lists_[to[i]], words);
    }
  }
}

void WordLists::ListStretches(std::uint32_t group, std::vector<Words>& stretches) const {
  const List& list = lists_[group];
  stretches.assign(1, Words(list.first, list.next));
  for (std::size_t full = list.last_full; full != 0; full = full_[full - 1].previous) {
    stretches.emplace_back(full_[full - 1].first, full_[full - 1].size);
  }
}

}  // namespace orrery
