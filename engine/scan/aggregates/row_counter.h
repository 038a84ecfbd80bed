#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/scan/groups/worker_arrays.h"

namespace orrery::scan {

/// Counts rows, or the rows that have a flag, by group.
///
/// Thread safety: safe for different workers.
class RowCounter {
 public:
  explicit RowCounter(const TaskContext& context) : counts_(context), low_bytes_(context) {}

  void Count(std::size_t worker, const FrameGroups& groups);
  void CountFlagged(std::size_t worker, const FrameGroups& groups, const std::uint8_t* flags);

  /// Sets the flag of each slot, from `first` on, in which any worker has counted a row.
  void FlagUsedSlots(std::size_t first, std::span<std::uint8_t> flags) const;
  [[nodiscard]] std::vector<std::int64_t> Totals(const GroupPart& part) const;
  /// What is left of `row_counts` without the rows that were counted.
  [[nodiscard]] std::vector<std::int64_t> Others(const GroupPart& part,
                                                 std::span<const std::int64_t> row_counts) const;

 private:
  void CountInBytes(std::size_t worker, const FrameGroups& groups);

  /// A count is the sum of these two.
  WorkerArrays<std::int64_t> counts_;
  WorkerArrays<std::uint8_t> low_bytes_;
};

}  // namespace orrery::scan
