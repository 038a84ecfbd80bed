#include "engine/scan/filters/position_set.h"

#include <algorithm>
#include <bit>

namespace orrery::scan {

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

void PositionSet::Seal() {
  std::uint32_t rank = 0;
  for (std::size_t word = 0; word < ranks_.size(); ++word) {
    ranks_[word] = rank;
    if (const std::uint64_t bits = words_[word]; bits != 0) {
      least_ = rank == 0 ? word * 64 + std::countr_zero(bits) : least_;
      greatest_ = word * 64 + std::bit_width(bits) - 1;
      rank += std::popcount(bits);
    }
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
