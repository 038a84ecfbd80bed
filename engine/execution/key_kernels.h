#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The inner loops of `KeyWords` and `KeySet`. They are compiled for each SIMD target.

namespace orrery {

/// One column of a key, as a digit of a number.
struct KeyDigit {
  std::int64_t min = 0;
  std::uint64_t radix = 1;
  /// What the number becomes, and stays, once a value has no digit.
  std::uint64_t outside = 0;
};

/// These start the numbers with a digit, and append one to them.
void SetKeyDigits(const std::int64_t* values, KeyDigit digit, std::span<std::uint64_t> numbers);
void AppendKeyDigits(const std::int64_t* values, KeyDigit digit, std::span<std::uint64_t> numbers);

/// No two words give the same.
constexpr std::uint64_t Scramble(std::uint64_t word) {
  constexpr std::uint64_t kOdd = 0x9E37'79B9'7F4A'7C15;
  word *= kOdd;
  return (word ^ word >> 32) * kOdd;
}
void ScrambleAll(std::span<std::uint64_t> words);

/// Replaces each word whose flag is 1 and not 0.
void ReplaceFlagged(const std::uint8_t* flags, std::uint64_t replacement,
                    std::span<std::uint64_t> words);

/// A set has the bits `BitsOfWord(word, shift)` at `word >> shift`: one in a bitmap, which has this
/// shift, and up to four in a Bloom filter.
inline constexpr int kBitmapShift = 6;

constexpr std::uint64_t BitsOfWord(std::uint64_t word, int shift) {
  constexpr std::uint64_t kOne = 1;
  return shift == kBitmapShift ? kOne << word % 64
                               : kOne << (word >> 12) % 64 | kOne << (word >> 18) % 64 |
                                     kOne << (word >> 24) % 64 | kOne << (word >> 30) % 64;
}

/// Clears the bit in `mask` of each word that lacks one of its bits in `set`, and the bits
/// after the last word's.
void KeepWordsInSet(std::span<const std::uint64_t> words, const std::uint64_t* set, int shift,
                    std::uint64_t* mask);

/// Returns the number of bits. Unless `ranks` is null, writes the number before each word.
std::size_t RankBits(std::span<const std::uint64_t> bitmap, std::uint32_t* ranks);
/// Replaces the word of each of `rows` by the number of bits before its own.
void RankWords(const std::uint64_t* bitmap, const std::uint32_t* ranks,
               std::span<const std::uint32_t> rows, std::uint64_t* words);

}  // namespace orrery
