#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace orrery {

/// Numbers are packed 1024 at a time into 32 interleaved lanes of 32-bit words: number `i` is the
/// `i / 32`th of lane `i % 32`. Any SIMD width then unpacks them, in order, with shifts alone.
inline constexpr std::size_t kPackRows = 1024;
inline constexpr std::size_t kPackLanes = 32;

constexpr std::size_t MaskWords(std::size_t bits) { return (bits + 63) / 64; }

constexpr std::size_t PackedWords(std::size_t count, unsigned width) {
  const std::size_t slots = (count + kPackLanes - 1) / kPackLanes;
  return (slots * width + 31) / 32 * kPackLanes;
}

/// Requires: `width` is from 1 to 32.
inline std::uint32_t PackedNumber(const std::uint32_t* words, unsigned width, std::size_t row) {
  const std::size_t bit = row / kPackLanes * width;
  const std::uint32_t* lane = words + row % kPackLanes;
  const std::uint64_t low = lane[bit / 32 * kPackLanes];
  const std::uint64_t high = lane[(bit + width - 1) / 32 * kPackLanes];
  return ((high << 32 | low) >> (bit % 32)) & ((std::uint64_t{1} << width) - 1);
}

inline void PrefetchPackedNumber(const std::uint32_t* words, unsigned width, std::size_t row) {
  const std::size_t bit = row / kPackLanes * width;
  __builtin_prefetch(words + row % kPackLanes + bit / 32 * kPackLanes);
  __builtin_prefetch(words + row % kPackLanes + (bit + width - 1) / 32 * kPackLanes);
}

/// `words` starts as zeros. Requires: `numbers` goes on, with zeros, to a multiple of 32.
void Pack(const std::uint32_t* numbers, std::size_t count, unsigned width, std::uint32_t* words);

/// Writes `number * scale + shift`, wrapping around, and goes on to a multiple of 32.
void Unpack(const std::uint32_t* words, unsigned width, std::size_t count, std::uint32_t scale,
            std::uint32_t shift, std::uint32_t* out);

/// The same for the numbers that `rows` names, and no further. Requires: `width > 0`, and rows
/// that never descend.
void GatherPacked(const std::uint32_t* words, unsigned width, const std::uint32_t* rows,
                  std::size_t count, std::uint32_t scale, std::uint32_t shift, std::uint32_t* out);

/// The same for the `kept` numbers that have a bit in `mask`, which is quicker if they are many.
void UnpackMarked(const std::uint32_t* words, unsigned width, std::size_t count,
                  const std::uint64_t* mask, std::size_t kept, std::uint32_t scale,
                  std::uint32_t shift, std::uint32_t* out);

/// For each byte, the places of its bits: how a vector of eight lanes is compacted.
alignas(64) extern const std::array<std::array<std::uint32_t, 8>, 256> kBitPlaces;

/// Clears the bit in `mask` of each number that is not from `low` to `high`.
void KeepPackedBetween(const std::uint32_t* words, unsigned width, std::size_t count,
                       std::uint32_t low, std::uint32_t high, std::uint64_t* mask);
/// Here a range may wrap around, as one of signed numbers does.
void KeepBetween(const std::uint32_t* numbers, std::size_t count, std::uint32_t low,
                 std::uint32_t high, std::uint64_t* mask);

/// The numbers from `low` to `high`, of which there is at least one.
struct NumberRange {
  std::uint32_t low = 0;
  std::uint32_t high = 0;
};

/// With more, looking each number up in a set of bits is as quick.
inline constexpr std::size_t kMaxRanges = 8;

/// The same for each number that is in none of up to `kMaxRanges` ranges.
void KeepPackedInRanges(const std::uint32_t* words, unsigned width, std::size_t count,
                        std::span<const NumberRange> ranges, std::uint64_t* mask);
void KeepInRanges(const std::uint32_t* numbers, std::size_t count,
                  std::span<const NumberRange> ranges, std::uint64_t* mask);

/// Replaces each number by the one at that place in `table`.
void Translate(const std::uint32_t* table, std::size_t table_size, std::uint32_t* numbers,
               std::size_t count);

/// Writes `numbers[rows[i] - first_row]`.
void Pick(const std::uint32_t* numbers, std::uint32_t first_row, const std::uint32_t* rows,
          std::size_t count, std::uint32_t* out);

/// Writes `start` plus the numbers up to each, wrapping around. `totals` may be `numbers` itself.
void RunningTotals(const std::uint32_t* numbers, std::size_t count, std::uint32_t start,
                   std::uint32_t* totals);

/// Writes `base + step * offset`, wrapping around.
void Widen(const std::uint32_t* offsets, std::size_t count, std::int64_t base, std::uint64_t step,
           std::int64_t* values);

}  // namespace orrery
