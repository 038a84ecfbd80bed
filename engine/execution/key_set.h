#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/execution/key_directory.h"
#include "engine/execution/key_words.h"
#include "runtime/budgeted_array.h"

namespace orrery {

/// The keys of some rows, those with a NULL left out. A bitmap or a Bloom filter turns most other
/// keys away, and a directory may stand behind it.
///
/// Thread safety: safe.
class KeySet {
 public:
  /// What it must be able to tell. It tells more than `kMost` only of words that are not hashes.
  enum class Need {
    kMost,     ///< It may pass a few keys that it lacks.
    kMembers,  ///< It passes just those that it has.
    kRows,     ///< It knows the rows that have each.
  };

  /// Requires: `KeyWords` takes their types.
  KeySet(const Batch& keys, Need need, const TaskContext& context);
  /// An empty set of integers, with a bit for each within the bounds. It meets `kMembers`.
  KeySet(KeyWords::Bounds bounds, MemoryBudget& memory);

  /// Safe with itself only. Requires: the set was made from bounds, which hold these keys.
  void Add(const Column& keys);

  [[nodiscard]] const KeyWords& words() const { return words_; }
  [[nodiscard]] bool is_exact() const { return words_.kind() != KeyWords::Kind::kHashes; }
  /// Of the keys within the bounds, the share that it has. 0 if they are sparse.
  [[nodiscard]] double Density() const;
  /// False only if no key's column is from `min` to `max`. Requires: that holds integers.
  [[nodiscard]] bool MayHaveBetween(std::size_t column, std::int64_t min, std::int64_t max) const;

  /// Clears the bit in `mask` of each row whose key does not pass. Requires: it was made for
  /// `need`.
  void Keep(std::span<const Column> keys, Need need, std::uint64_t* mask) const;
  /// Unless it was made for `kRows`, only the streamed rows of the result mean anything.
  /// Requires: it was not made for `kMost`.
  [[nodiscard]] Candidates Find(std::span<const Column> keys) const;

 private:
  void AddWords(std::span<const std::uint64_t> words);
  /// Given the word of each row, which it may overwrite.
  void MakeDirectory(std::span<std::uint64_t> words, const TaskContext& context);

  KeyWords words_;
  /// The keys in order, if they are few and of one integer.
  std::vector<std::int64_t> few_;
  BudgetedArray<std::uint64_t> bits_;
  /// From a word to its place in `bits_`.
  int shift_ = 0;
  /// For each of `bits_`, the number of keys before it. If there are any, the directory knows a key
  /// by its rank, and so has no gaps to search.
  BudgetedArray<std::uint32_t> ranks_;
  std::optional<KeyDirectory> directory_;
};

}  // namespace orrery
