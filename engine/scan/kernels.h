#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/expression/expression.h"

// The scan's inner loops, compiled for each SIMD target. A mask has a bit for each row, and no bit
// set past the last. Arrays of rows have room for 64 more than `count`, which may hold anything.

namespace orrery::scan {

[[nodiscard]] std::size_t CountBits(const std::uint64_t* words, std::size_t word_count);
void OrWords(const std::uint64_t* words, std::size_t word_count, std::uint64_t* into);

/// Clears the bit in `mask` of each row whose position has no bit in `set`.
void KeepInSet(const std::uint32_t* positions, std::size_t count, const std::uint64_t* set,
               std::size_t set_size, std::uint64_t* mask);

/// The same for each row that is NULL or not from `low` to `high`. `nulls` may be null.
void KeepValuesBetween(const std::int64_t* values, const std::uint8_t* nulls, std::size_t count,
                       std::int64_t low, std::int64_t high, std::uint64_t* mask);
/// The same for each row whose flag is 0 and not 1.
void KeepFlagged(const std::uint8_t* flags, std::size_t count, std::uint64_t* mask);

/// `inner` has a row for each bit of `outer`. This clears those whose bit in `bits` is not set,
void KeepMarkedAmong(const std::uint64_t* bits, const std::uint64_t* outer, std::size_t word_count,
                     std::uint64_t* inner);
/// and this clears the bits of `outer` whose rows are not in `inner`. Both may touch two words
/// after the last of `inner`.
void KeepAmong(const std::uint64_t* inner, std::size_t word_count, std::uint64_t* outer);

/// Copies the numbers whose bit is set to the front of `out`, which may be `numbers` itself.
/// Null `numbers` stands for 0, 1, 2, ...
void Compact(const std::uint32_t* numbers, std::size_t count, const std::uint64_t* mask,
             std::uint32_t* out);

/// Writes `values[r] + shift` for each row of run `r`, which ends before row `ends[r]`.
void ExpandRuns(const std::uint32_t* values, const std::uint32_t* ends, std::size_t run_count,
                std::uint32_t shift, std::uint32_t* out);

/// The reverse of `ExpandRuns`: leaves each run's number at the front of `numbers`, and returns how
/// many there are. Requires: `count > 0`.
[[nodiscard]] std::size_t CollapseRuns(std::uint32_t* numbers, std::size_t count,
                                       std::uint32_t* ends);

/// Requires: a run or more.
[[nodiscard]] std::uint32_t LongestRun(const std::uint32_t* ends, std::size_t run_count);

/// Writes `stride * digits[i] + shift`.
void SetDigits(const std::uint32_t* digits, std::size_t count, std::uint32_t stride,
               std::uint32_t shift, std::uint32_t* keys);
void SetDigits(const std::uint32_t* digits, std::size_t count, std::uint64_t stride,
               std::uint64_t shift, std::uint64_t* keys);
/// Adds `stride * digits[i]` to `keys[i]`.
void AddDigits(const std::uint32_t* digits, std::size_t count, std::uint32_t stride,
               std::uint32_t* keys);
void AddDigits(const std::uint32_t* digits, std::size_t count, std::uint64_t stride,
               std::uint64_t* keys);

/// Writes `1 + (value - origin) / width`. Requires: that fits 32 bits wherever it is used.
void Bucket(const std::int64_t* values, std::size_t count, std::int64_t origin, std::int64_t width,
            std::uint32_t* buckets);

/// The `size` values `origin`, `origin + step`, and so on.
struct Progression {
  std::int64_t origin = 0;
  std::uint64_t step = 1;
  std::uint64_t size = 0;
};

/// Writes `first` plus the place of each value that is in the progression, and leaves the rest.
void CountSteps(const std::int64_t* values, std::size_t count, const Progression& progression,
                std::uint32_t first, std::uint32_t* numbers);

/// Signed integers of 32 bits, or of 64.
struct Lanes {
  void* data = nullptr;
  bool is_narrow = false;
};

/// These wrap around. Requires: `out` lies apart from the inputs, and is narrow only if they are.
/// Adds, subtracts or multiplies.
void Combine(ArithmeticOp op, Lanes left, Lanes right, std::size_t count, Lanes out);
/// Writes `value * factor + addend`.
void Scale(Lanes values, std::size_t count, std::int64_t factor, std::int64_t addend, Lanes out);

[[nodiscard]] std::int64_t Sum(const std::int32_t* values, std::size_t count);
[[nodiscard]] std::int64_t Sum(const std::int64_t* values, std::size_t count);
/// Widens `min` and `max` to hold the values.
void FindBounds(const std::int64_t* values, std::size_t count, std::int64_t& min,
                std::int64_t& max);
/// Gives `value` to each row that has a bit.
void SetMarked(const std::uint64_t* bits, std::size_t count, std::int64_t value, Lanes values);

}  // namespace orrery::scan
