#include "engine/scan/filters/position_set.h"

#include <algorithm>
#include <bit>

namespace orrery::scan {
namespace {

constexpr std::size_t kFewRuns = 16;
/// A run or gap is long if it takes this fraction of the positions.
constexpr std::size_t kLongFraction = 256;

}  // namespace

PositionSet::PositionSet(std::size_t size, MemoryBudget& memory)
    : size_(size),
      words_(memory, "A filter", size / 64 + 2),
      ranks_(memory, "A filter", size / 64 + 1) {}

void PositionSet::Add(Rows positions) {
  for (std::size_t index = 0; index < positions.size();) {
    const std::size_t word = positions[index] / 64;
    std::uint64_t bits = 0;
    if (index + 64 <= positions.size() && positions[index + 63] / 64 == word) {
      bits = ~bits;
      index += 64;
    }
    for (; index < positions.size() && positions[index] / 64 == word; ++index) {
      bits |= std::uint64_t{1} << (positions[index] % 64);
    }
    // Neighbouring pieces may share a word.
    __atomic_fetch_or(&words_[word], bits, __ATOMIC_RELAXED);
  }
}

void PositionSet::AddRange(std::size_t first, std::size_t count) {
  for (const std::size_t end = first + count; first < end;) {
    const std::size_t bits = std::min(64 - first % 64, end - first);
    if (bits == 64) {
      words_[first / 64] = ~std::uint64_t{0};
    } else {
      __atomic_fetch_or(&words_[first / 64], ((std::uint64_t{1} << bits) - 1) << (first % 64),
                        __ATOMIC_RELAXED);
    }
    first += bits;
  }
}

void PositionSet::AddMask(std::size_t first, const RowMask& mask) {
  const std::size_t count = mask.word_count();
  std::uint64_t* into = words_.data() + first / 64;
  std::uint64_t carried = 0;
  for (std::size_t word = 0; word <= count; ++word) {
    const UInt128 shifted = UInt128{word < count ? mask.words()[word] : 0} << (first % 64);
    const std::uint64_t bits = static_cast<std::uint64_t>(shifted) | carried;
    carried = shifted >> 64;
    if (word > 0 && word + 1 < count) {
      into[word] = bits;
    } else if (bits != 0) {
      __atomic_fetch_or(&into[word], bits, __ATOMIC_RELAXED);
    }
  }
}

std::size_t PositionSet::Next(std::size_t from, bool is_in) const {
  const std::uint64_t flip = is_in ? 0 : ~std::uint64_t{0};
  for (; from < size_; from = from / 64 * 64 + 64) {
    if (const std::uint64_t bits = (words_[from / 64] ^ flip) >> (from % 64); bits != 0) {
      return std::min(size_, from + std::countr_zero(bits));
    }
  }
  return size_;
}

void PositionSet::AddSpanWithin(std::size_t first, std::size_t end) {
  if (first >= end || Count(first, end - first) == 0) {
    return;
  }
  while (!Contains(end - 1)) {
    end = words_[(end - 1) / 64] == 0 ? (end - 1) / 64 * 64 : end - 1;
  }
  spans_.push_back(
      {static_cast<std::uint32_t>(Next(first, true)), static_cast<std::uint32_t>(end - 1)});
}

void PositionSet::FindLongSpans() {
  const std::size_t stride = std::max<std::size_t>(size_ / kLongFraction, 32);
  std::size_t done = 0;
  for (std::size_t probe = 0; probe + stride <= size_;) {
    const std::size_t count = Count(probe, stride);
    if (count != 0 && count != stride) {
      probe += stride;
      continue;
    }
    const bool is_in = count != 0;
    std::size_t first = probe;
    while (first > done && Contains(first - 1) == is_in) {
      --first;
    }
    AddSpanWithin(done, first);
    probe = done = Next(probe, !is_in);
    AddSpanWithin(first, done);
  }
  AddSpanWithin(done, size_);
}

void PositionSet::Seal() {
  std::uint32_t rank = 0;
  for (std::size_t word = 0; word < ranks_.size(); ++word) {
    ranks_[word] = rank;
    rank += words_[word] != 0 ? std::popcount(words_[word]) : 0;
  }
  for (std::size_t first = Next(0, true); first < size_;) {
    if (spans_.size() == kFewRuns) {
      spans_.clear();
      FindLongSpans();
      return;
    }
    const std::size_t end = Next(first, false);
    spans_.push_back({static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(end - 1)});
    first = Next(end, true);
  }
}

std::size_t PositionSet::CountBelow(std::size_t position) const {
  const std::uint64_t below = (std::uint64_t{1} << (position % 64)) - 1;
  return ranks_[position / 64] + std::popcount(words_[position / 64] & below);
}

void PositionSet::Intersect(std::size_t first, RowMask& mask) const {
  const std::uint64_t* from = words_.data() + first / 64;
  for (std::size_t word = 0; word < mask.word_count(); ++word) {
    mask.words()[word] &= (UInt128{from[word + 1]} << 64 | from[word]) >> (first % 64);
  }
}

}  // namespace orrery::scan
