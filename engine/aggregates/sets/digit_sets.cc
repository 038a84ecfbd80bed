#include "engine/aggregates/sets/digit_sets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "storage/encoding/bit_packing.h"

namespace orrery {
namespace {

constexpr std::size_t kFirstCapacity = 4;
/// The words of so many rows are asked for before the first is changed, so that their misses
/// overlap.
constexpr std::size_t kFetchedRows = 256;
/// The ends of so many lists stay in the cache.
constexpr std::size_t kCachedLists = 1024;
/// Reserving in steps keeps workers off the budget's shared counter.
constexpr std::size_t kReservationStep = 256 << 10;
/// Setting bits is so much quicker that a bitmap is taken when the list is this fraction of it.
constexpr std::size_t kBitmapAdvance = 4;

}  // namespace

DigitSets::DigitSets(std::uint64_t radix, MemoryBudget& memory)
    : bitmap_words_(MaskWords(radix)),
      sets_(memory, kDistinctPurpose),
      seen_(memory, kDistinctPurpose),
      reservation_(memory, kDistinctPurpose) {}

DigitSets::~DigitSets() {
  for (const Set& set : sets_.span()) {
    ::operator delete(set.data);
  }
}

void* DigitSets::Allocate(std::size_t bytes) {
  if (bytes_ + bytes > reservation_.bytes()) {
    reservation_.Resize(bytes_ + bytes + kReservationStep);
  }
  bytes_ += bytes;
  return ::operator new(bytes);
}

void DigitSets::RemoveRepeats(Set& set) {
  seen_.GrowTo(bitmap_words_);
  auto* digits = static_cast<std::uint32_t*>(set.data);
  std::uint32_t kept = 0;
  for (const std::uint32_t digit : std::span(digits, set.size)) {
    digits[kept] = digit;
    kept += TestBit(seen_.data(), digit) ? 0 : 1;
    SetBit(seen_.data(), digit);
  }
  set.size = kept;
  ClearWords({digits, kept}, seen_.data());
}

void DigitSets::MakeRoom(Set& set, std::size_t count) {
  if (set.size > kFirstCapacity) {
    RemoveRepeats(set);
    if (set.size + count <= set.capacity / 2) {
      return;
    }
  }
  const Rows old(static_cast<const std::uint32_t*>(set.data), set.size);
  const std::size_t capacity =
      std::max({kFirstCapacity, std::size_t{set.capacity} * 2, std::bit_ceil(set.size + count)});
  const bool is_bitmap = capacity * kBitmapAdvance >= bitmap_words_ * 2;
  void* data = Allocate(is_bitmap ? bitmap_words_ * 8 : capacity * 4);
  if (is_bitmap) {
    std::memset(data, 0, bitmap_words_ * 8);
    for (const std::uint32_t digit : old) {
      SetBit(static_cast<std::uint64_t*>(data), digit);
    }
  } else {
    std::ranges::copy(old, static_cast<std::uint32_t*>(data));
  }
  ::operator delete(set.data);
  bytes_ -= std::size_t{set.capacity} * 4;
  set = is_bitmap ? Set{data, 1, 0} : Set{data, set.size, static_cast<std::uint32_t>(capacity)};
}

void DigitSets::Insert(Rows slots, Rows digits) {
  Set* sets = sets_.data();
  std::array<std::uint64_t*, kFetchedRows> words;
  std::array<std::uint32_t, kFetchedRows> bits;
  for (std::size_t first = 0; first < slots.size(); first += kFetchedRows) {
    const std::size_t end = std::min(first + kFetchedRows, slots.size());
    for (std::size_t row = first; sets_.size() > kCachedLists && row < end; ++row) {
      const Set& set = sets[slots[row]];
      __builtin_prefetch(static_cast<std::uint32_t*>(set.data) + set.size);
    }
    std::size_t fetched = 0;
    for (std::size_t row = first; row < end; ++row) {
      Set& set = sets[slots[row]];
      const std::uint32_t digit = digits[row];
      if (!set.is_bitmap()) [[unlikely]] {
        if (set.size == set.capacity) {
          MakeRoom(set, 1);
        }
        if (!set.is_bitmap()) {
          static_cast<std::uint32_t*>(set.data)[set.size++] = digit;
          continue;
        }
      }
      words[fetched] = static_cast<std::uint64_t*>(set.data) + digit / 64;
      __builtin_prefetch(words[fetched]);
      bits[fetched++] = digit;
    }
#pragma unroll 4
    for (std::size_t index = 0; index < fetched; ++index) {
      *words[index] |= std::uint64_t{1} << (bits[index] % 64);
    }
  }
}

void DigitSets::InsertBitmap(std::uint32_t slot, const char* words) {
  Set& set = sets_[slot];
  if (!set.is_bitmap()) {
    MakeRoom(set, bitmap_words_ + set.capacity);
  }
  auto* own = static_cast<std::uint64_t*>(set.data);
  for (std::size_t index = 0, count = bitmap_words_; index < count; ++index) {
    std::uint64_t word = 0;
    std::memcpy(&word, words + index * sizeof(word), sizeof(word));
    own[index] |= word;
  }
}

void DigitSets::Insert(std::uint32_t slot, Rows digits) {
  Set& set = sets_[slot];
  if (!set.is_bitmap() && set.size + digits.size() > set.capacity) {
    MakeRoom(set, digits.size());
  }
  if (!set.is_bitmap()) {
    std::ranges::copy(digits, static_cast<std::uint32_t*>(set.data) + set.size);
    set.size += digits.size();
    return;
  }
  auto* words = static_cast<std::uint64_t*>(set.data);
#pragma unroll 4
  for (const std::uint32_t digit : digits) {
    SetBit(words, digit);
  }
}

}  // namespace orrery
