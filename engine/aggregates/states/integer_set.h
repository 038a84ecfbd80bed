#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace orrery {

/// A bitmap where its members lie close together, and a list where they do not.
///
/// Thread safety: one thread at a time, though the const calls are safe together.
class IntegerSet {
 public:
  void Insert(std::int64_t value) {
    if (!SetBit(value)) {
      loose_.push_back(value);
      if (loose_.size() >= tidy_at_) {
        Tidy();
      }
    }
  }
  void Merge(const IntegerSet& other);

  /// The count, and then the bitmap or the steps between members, whichever is smaller.
  [[nodiscard]] std::string Save() const;
  /// Adds the members of a saved set.
  void Load(std::string_view saved);
  [[nodiscard]] static std::int64_t CountOf(std::string_view saved);

  [[nodiscard]] std::size_t heap_bytes() const {
    return (words_.capacity() + loose_.capacity()) * sizeof(std::int64_t);
  }

 private:
  static constexpr std::size_t kLeastUntidy = 32;

  /// False if the bitmap does not reach so far.
  bool SetBit(std::int64_t value) {
    const auto word = static_cast<std::size_t>((value >> 6) - first_word_);
    if (word >= words_.size()) {
      return false;
    }
    words_[word] |= std::uint64_t{1} << (value & 63);
    return true;
  }
  /// Widens the bitmap to those words, unless it would be far larger than `addition` and all that
  /// the set holds.
  bool TryToReach(std::int64_t first_word, std::int64_t last_word, std::size_t addition);
  void AddWords(std::int64_t first_word, std::string_view words);
  /// Moves the list into the bitmap, or else sorts it and drops its repeats.
  void Tidy();

  std::int64_t first_word_ = 0;
  std::vector<std::uint64_t> words_;
  /// Beyond the bitmap.
  std::vector<std::int64_t> loose_;
  std::size_t tidy_at_ = kLeastUntidy;
};

}  // namespace orrery
