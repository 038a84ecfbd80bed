#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "proto/types/column.h"

namespace orrery {

/// Text in two words. Up to 15 bytes lie in the words themselves, so that comparing them follows no
/// pointer, and the last byte is their length. Longer text is a pointer and a marked length.
struct PackedText {
  static constexpr std::size_t kMaxInlineBytes = 15;
  static constexpr int kLengthShift = 56;
  static constexpr std::uint64_t kLongMark = std::uint64_t{0xFF} << kLengthShift;

  [[nodiscard]] static bool IsLong(const std::uint64_t* words) { return words[1] >= kLongMark; }

  [[nodiscard]] static std::string_view View(const std::uint64_t* words) {
    if (!IsLong(words)) {
      return {reinterpret_cast<const char*>(words), words[1] >> kLengthShift};
    }
    const char* start = nullptr;
    std::memcpy(static_cast<void*>(&start), words, sizeof(start));
    return {start, words[1] - kLongMark};
  }

  static void Pack(std::string_view text, std::uint64_t* words);
};

/// The hashes of single values, for what is kept in memory only.
[[nodiscard]] inline std::uint64_t MixHash(std::uint64_t hash, std::uint64_t word) {
  constexpr std::uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
  const UInt128 product = static_cast<UInt128>(hash ^ word) * kGoldenRatio;
  return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64)) *
         kGoldenRatio;
}
[[nodiscard]] std::uint64_t HashText(std::string_view text);

/// Lays keys of any types out as a fixed number of words each.
class KeyPacking {
 public:
  enum class Nulls : std::uint8_t {
    kAbsent,
    kFlagged,  ///< A key starts with a bit for each column, and NULL equals NULL.
  };

  explicit KeyPacking(std::vector<Type> types, Nulls nulls = Nulls::kAbsent);

  [[nodiscard]] const std::vector<Type>& types() const { return types_; }
  [[nodiscard]] std::size_t word_count() const { return word_count_; }
  [[nodiscard]] std::size_t first_word(std::size_t key_column) const {
    return first_words_[key_column];
  }
  /// Where the text parts start.
  [[nodiscard]] std::span<const std::size_t> text_words() const { return text_words_; }

  /// Whether equal keys may differ in their words.
  [[nodiscard]] bool is_loose() const { return !text_words_.empty() || !idle_words_.empty(); }
  /// Requires: NULLs are flagged.
  [[nodiscard]] static bool IsNull(const std::uint64_t* key, std::size_t key_column) {
    return (key[key_column / 64] >> (key_column % 64) & 1) != 0;
  }

  /// Packs and hashes `hashes.size()` keys, from row `first` on. Long text is not copied. If NULLs
  /// are flagged, `words` must be zero.
  void Pack(std::span<const Column> keys, std::size_t first, std::uint64_t* words,
            std::span<std::uint64_t> hashes) const;

  [[nodiscard]] bool Equal(const std::uint64_t* left, const std::uint64_t* right) const {
    std::uint64_t difference = left[0] ^ right[0];
    if (word_count_ <= 2) {
      difference |= left[word_count_ - 1] ^ right[word_count_ - 1];
      if (difference == 0) {
        return true;
      }
    }
    return EqualByParts(left, right);
  }

 private:
  [[nodiscard]] bool EqualByParts(const std::uint64_t* left, const std::uint64_t* right) const;

  std::vector<Type> types_;
  std::vector<std::size_t> first_words_;
  std::vector<std::size_t> text_words_;
  /// Where the parts with synonyms start. That word is an interval's low one.
  std::vector<std::size_t> idle_words_;
  Nulls nulls_;
  std::size_t word_count_ = 0;
};

}  // namespace orrery
