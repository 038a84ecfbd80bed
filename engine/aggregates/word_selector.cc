#include "engine/aggregates/word_selector.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/aggregates/state_accumulator.h"
#include "runtime/key_packing.h"
#include "runtime/sort_words.h"

namespace orrery {
namespace {

constexpr std::uint64_t kMinSampledWords = 2048;
constexpr std::uint64_t kWordsPerSample = 32;
constexpr std::uint64_t kMaxSamples = 32'768;
constexpr std::uint64_t kGreatestWord = std::numeric_limits<std::uint64_t>::max();

}  // namespace

WordSelector::WordSelector(MemoryBudget& memory) : between_(memory, kAggregatePurpose) {}

void WordSelector::Reset(const WordLists& lists, std::uint32_t group) {
  lists.ListStretches(group, stretches_);
  size_ = 0;
  for (const WordLists::Words words : stretches_) {
    size_ += words.size();
  }
  sample_.clear();
  below_ = through_high_ = 0;
}

void WordSelector::SortAll() {
  between_.GrowTo(size_);
  std::uint64_t* next = between_.data();
  for (const WordLists::Words words : stretches_) {
    next = std::ranges::copy(words, next).out;
  }
  SortWords(between_.span().first(size_));
  below_ = through_low_ = 0;
  through_high_ = between_count_ = size_;
}

void WordSelector::TakeSample() {
  const std::uint64_t stride = std::max(kWordsPerSample, size_ / kMaxSamples);
  auto words = stretches_.begin();
  for (std::uint64_t start = 0, passed = 0; start + stride <= size_; start += stride) {
    // Even steps could fall in with a period of the words.
    const std::uint64_t place = start + (MixHash(0, start) >> 32) % stride;
    while (place - passed >= words->size()) {
      passed += words++->size();
    }
    sample_.push_back((*words)[place - passed]);
  }
  SortWords(sample_);
}

void WordSelector::SortBetween(std::uint64_t low, std::uint64_t high) {
  std::uint64_t below = 0;
  std::uint64_t at_low = 0;
  std::uint64_t at_high = 0;
  std::size_t kept = 0;
  for (const WordLists::Words words : stretches_) {
    between_.GrowTo(kept + words.size());
    std::uint64_t* const first = between_.data() + kept;
    std::uint64_t* next = first;
    for (const std::uint64_t word : words) {
      below += word < low ? 1 : 0;
      *next = word;
      next += word - low <= high - low ? 1 : 0;
    }
    // The two ends may be most of the bag, so they are only counted.
    for (const std::uint64_t word : std::span(first, next)) {
      at_low += word == low ? 1 : 0;
      at_high += word == high && word != low ? 1 : 0;
      between_[kept] = word;
      kept += word != low && word != high ? 1 : 0;
    }
  }
  SortWords(between_.span().first(kept));
  low_ = low;
  high_ = high;
  below_ = below;
  through_low_ = below + at_low;
  between_count_ = kept;
  through_high_ = through_low_ + kept + at_high;
}

std::uint64_t WordSelector::At(std::uint64_t place) {
  if (!Covers(place) && size_ >= kMinSampledWords) {
    if (sample_.empty()) {
      TakeSample();
    }
    const std::size_t guess = place * sample_.size() / size_;
    // At least three standard deviations.
    const auto margin = static_cast<std::size_t>(1.5 * std::sqrt(sample_.size())) + 1;
    SortBetween(guess >= margin ? sample_[guess - margin] : 0,
                guess + margin < sample_.size() ? sample_[guess + margin] : kGreatestWord);
  }
  if (!Covers(place)) {
    SortAll();
  }
  if (place < through_low_) {
    return low_;
  }
  return place - through_low_ < between_count_ ? between_[place - through_low_] : high_;
}

}  // namespace orrery
