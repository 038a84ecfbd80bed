#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/budgeted_array.h"
#include "runtime/task_context.h"

namespace orrery {

/// For some streamed rows of a join, the held rows that each may match.
struct Candidates {
  /// The held rows are `held[begin]` up to `held[end]`, and at least one.
  struct Run {
    std::uint32_t row = 0;
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  const std::uint32_t* held = nullptr;
  /// Their streamed rows never descend.
  std::vector<Run> runs;
};

/// Finds the rows that have a word. They are sorted by word, in parallel, and the high bits of a
/// word lead to where its few neighbours start.
///
/// Thread safety: safe.
class KeyDirectory {
 public:
  enum class Spread {
    kBelowAbsent,  ///< No word is above the absent one.
    kEven,         ///< Over all 64 bits.
  };

  /// Leaves out the rows whose word is `absent`.
  KeyDirectory(std::span<const std::uint64_t> words, std::uint64_t absent, Spread spread,
               const TaskContext& context);

  /// Looks for `words[row]`, for each of `rows`. The rows of one word ascend.
  [[nodiscard]] Candidates Find(const std::uint64_t* words,
                                std::span<const std::uint32_t> rows) const;

 private:
  /// Returns where each partition of `1 << bits` buckets starts, and then where the last ends.
  std::vector<std::uint32_t> Partition(std::span<const std::uint64_t> words, std::uint64_t absent,
                                       int bits, const TaskContext& context);
  void SortPartition(std::size_t first_bucket, std::size_t end_bucket, std::uint32_t first,
                     std::uint32_t end, MemoryBudget& memory);

  /// From a word to its bucket. With 0, a bucket has one word.
  int shift_ = 0;
  std::size_t bucket_count_ = 0;
  BudgetedArray<std::uint32_t> starts_;
  BudgetedArray<std::uint64_t> words_;
  BudgetedArray<std::uint32_t> rows_;
};

}  // namespace orrery
