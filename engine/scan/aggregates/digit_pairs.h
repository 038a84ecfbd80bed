#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/scan/rows/table_rows.h"
#include "runtime/budgeted_array.h"
#include "runtime/task_context.h"

namespace orrery::scan {

/// Counts the distinct digits of very many slots, whose sets would not stay in the cache. It notes
/// each pair of a slot and a digit in one of a few lists, and sorts a list at a time by slot.
///
/// Thread safety: `Add` is safe for different workers.
class DigitPairs {
 public:
  /// Whether a pair fits a list's entry, and so many of them fit in memory.
  [[nodiscard]] static bool CanTake(std::size_t slot_count, std::uint64_t radix,
                                    std::uint64_t row_count, const TaskContext& context);

  DigitPairs(std::size_t slot_count, std::uint64_t radix, const TaskContext& context);

  /// These throw kResourceExhausted.
  void Add(std::size_t worker, Rows slots, Rows digits);
  /// Counts all digits but `skipped`, in parallel, and drops the pairs.
  void Count(std::optional<std::uint32_t> skipped);

  /// Requires: `Count` has been called.
  [[nodiscard]] std::uint32_t count(std::uint64_t slot) const {
    return counts_[slot % kListCount * list_slots_ + slot / kListCount];
  }

 private:
  static constexpr std::size_t kListCount = 512;

  /// An entry has the slot's place among those of its list, above the digit.
  struct List {
    std::uint32_t* next = nullptr;
    std::uint32_t* end = nullptr;
  };
  struct alignas(64) Worker {
    /// These two are by list, and empty until the worker has rows.
    std::vector<List> lists;
    std::vector<std::vector<const std::uint32_t*>> chunks;
    std::vector<BudgetedArray<std::uint32_t>> slabs;
    std::span<std::uint32_t> free;
  };

  void StartChunk(Worker& worker, std::size_t list) const;
  [[nodiscard]] std::vector<Rows> ChunksOf(std::size_t list) const;
  /// `seen` has a bit for each digit, all zero before and after.
  void CountList(std::size_t list, std::optional<std::uint32_t> skipped, std::uint64_t* seen);

  const TaskContext& context_;
  const std::uint64_t radix_;
  const int digit_bits_;
  const std::size_t list_slots_;
  std::vector<Worker> workers_;
  BudgetedArray<std::uint32_t> counts_;
};

}  // namespace orrery::scan
