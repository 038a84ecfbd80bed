#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>
#include "proto/types/ordering.h"
#include "runtime/row_order.h"

namespace orrery {

// A value is a string of unsigned words that sort as it does.

inline constexpr std::uint64_t kSortSignBit = std::uint64_t{1} << 63;
/// A word of text holds 7 bytes, and then how many there were, where 8 means that more follow.
inline constexpr std::size_t kTextBytesPerWord = 7;

inline std::uint64_t SortWord(std::int64_t value, std::size_t /*word*/) {
  return value ^ kSortSignBit;
}

inline std::uint64_t SortWord(Int128 value, std::size_t word) {
  return word == 0 ? static_cast<std::uint64_t>(value >> 64) ^ kSortSignBit
                   : static_cast<std::uint64_t>(value);
}

inline std::uint64_t SortWord(double value, std::size_t /*word*/) {
  const auto bits = std::bit_cast<std::uint64_t>(Canonical(value));
  return (bits & kSortSignBit) != 0 ? ~bits : bits | kSortSignBit;
}

inline std::uint64_t SortWord(std::string_view text, std::size_t word) {
  text.remove_prefix(word * kTextBytesPerWord);
  std::uint64_t bytes = 0;
  if (text.size() > kTextBytesPerWord) {
    std::memcpy(&bytes, text.data(), sizeof(bytes));
    return (__builtin_bswap64(bytes) & ~std::uint64_t{0xFF}) | (kTextBytesPerWord + 1);
  }
  for (int shift = 64; const char byte : text) {
    bytes |= std::uint64_t{static_cast<std::uint8_t>(byte)} << (shift -= 8);
  }
  return bytes | text.size();
}

/// One word for each row. A row with a lower word sorts strictly before one with a higher word.
/// Texts are told apart by what follows `prefix`. Requires: the type has no synonyms.
[[nodiscard]] std::vector<std::uint64_t> CoarseWords(const Column& column, SortOrder order,
                                                     std::string_view prefix = {});
/// Whether all the rows that have this coarse word are equal.
[[nodiscard]] bool IsWholeValue(std::uint64_t word, Type type, SortOrder order);

/// The first `count` of `SortedRows`, or all if there are fewer. It sorts a word at a time, and
/// leaves the other rows as soon as they are known. The caller has reserved `SortBytesPerRow`.
[[nodiscard]] RowList LeadingRows(const Batch& batch, std::span<const SortColumn> keys,
                                  std::size_t count, const TaskContext& context);

void SortWords(std::span<std::uint64_t> words);

/// Packs the bits that vary in all the keys' words side by side, for a vectorised sort.
/// Requires: no key is text, whose words are not known in number.
[[nodiscard]] RowList SortByPackedWords(const Batch& batch, std::span<const SortColumn> keys,
                                        const TaskContext& context);

}  // namespace orrery
