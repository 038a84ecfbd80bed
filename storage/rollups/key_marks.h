#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/task_context.h"
#include "storage/dimension/ordinal_set.h"

namespace orrery::rollup_storage {

/// The ordinals from `first` to `last`.
struct OrdinalRange {
  Code first = 1;
  Code last = 0;

  [[nodiscard]] std::size_t size() const {
    return first > last ? 0 : std::size_t{last} - first + 1;
  }
};

/// Gathers a set of ordinals. One that has most of a long range becomes all of that range, which
/// takes no room to keep and is hardly more often stale.
///
/// Thread safety: each worker may mark and test by its own number.
class KeyMarks {
 public:
  /// For the ordinals below `limit`. `context` must outlive it.
  KeyMarks(std::size_t limit, const TaskContext& context);

  void Mark(std::span<const Code> ordinals, std::size_t worker);
  /// True proves that they are all marked.
  [[nodiscard]] bool HasAll(OrdinalRange range, std::size_t worker) const;

  // The rest are for one thread.

  void Mark(const OrdinalSet& set);
  /// Marks all of `range` if it is long and has most of them already, and tells whether it did.
  /// Requires: it holds all that are marked.
  bool TryFill(OrdinalRange range);
  /// Without 0, which is no key.
  [[nodiscard]] OrdinalSet Finish(MemoryBudget& lasting);

 private:
  [[nodiscard]] std::span<std::uint64_t> WordsOf(std::size_t worker);
  /// Also leaves them with the first worker.
  [[nodiscard]] std::span<std::uint64_t> UnitedWords();

  std::size_t word_count_;
  /// Each is empty until its worker marks one.
  std::vector<BudgetedArray<std::uint64_t>> workers_;
};

}  // namespace orrery::rollup_storage
