#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "proto/types/batch.h"
#include "runtime/task_context.h"

namespace orrery {

/// Gives one word to a key of any number of columns, in a way that suits some known keys. A key
/// with a NULL, and one that plainly is not among them, gets `absent()`.
///
/// Thread safety: safe.
class KeyWords {
 public:
  enum class Kind {
    kPlaces,     ///< Integers that lie close together: places in an array, in the keys' order.
    kScrambled,  ///< Other integers that fit one word: evenly spread, and still one for each key.
    kHashes,     ///< Different keys may share a word.
  };
  struct Bounds {
    std::int64_t min = 0;
    std::int64_t max = 0;

    [[nodiscard]] std::uint64_t width() const {
      return static_cast<std::uint64_t>(max) - static_cast<std::uint64_t>(min);
    }
  };

  [[nodiscard]] static bool Takes(Type type) {
    return type.physical() == Physical::kInt64 || (type.holds_views() && !type.has_synonyms());
  }

  /// Requires: it takes their types.
  KeyWords(const Batch& known, const TaskContext& context);
  /// Places for one integer.
  explicit KeyWords(Bounds bounds)
      : kind_(Kind::kPlaces),
        bounds_{bounds},
        place_count_(bounds.width() + 1),
        absent_(place_count_) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  /// Among places, the one after the last.
  [[nodiscard]] std::uint64_t absent() const { return absent_; }
  [[nodiscard]] std::size_t column_count() const { return bounds_.size(); }
  /// Requires: a column of integers.
  [[nodiscard]] Bounds bounds(std::size_t column) const { return bounds_[column]; }

  /// Writes the words of the rows from `first` on.
  void Pack(std::span<const Column> keys, std::size_t first, std::span<std::uint64_t> words) const;

 private:
  void PackIntegers(std::span<const Column> keys, std::size_t first,
                    std::span<std::uint64_t> words) const;

  Kind kind_ = Kind::kHashes;
  std::vector<Bounds> bounds_;
  /// The number of combinations within the bounds, unless words are hashes.
  std::uint64_t place_count_ = 1;
  std::uint64_t absent_ = ~std::uint64_t{0};
};

}  // namespace orrery
