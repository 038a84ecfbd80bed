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
  explicit RowCounter(const TaskContext& context) : counts_(context) {}

  [[nodiscard]] const WorkerArrays<std::int64_t>& counts() const { return counts_; }

  void Count(std::size_t worker, const FrameGroups& groups);
  void CountFlagged(std::size_t worker, const FrameGroups& groups, const std::uint8_t* flags);

  [[nodiscard]] std::vector<std::int64_t> Totals(const GroupPart& part) const;
  /// What is left of `row_counts` without the rows that were counted.
  [[nodiscard]] std::vector<std::int64_t> Others(const GroupPart& part,
                                                 std::span<const std::int64_t> row_counts) const;

 private:
  WorkerArrays<std::int64_t> counts_;
};

}  // namespace orrery::scan
