#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/aggregates/exact_sum.h"
#include "engine/scan/groups/worker_arrays.h"
#include "engine/scan/rows/row_mask.h"

namespace orrery::scan {

/// Counts rows, or the rows that have a flag, by group. It can keep one sum in the same words.
///
/// Thread safety: safe for different workers.
class RowCounter {
 public:
  static constexpr std::int32_t kSummandLimit = 1 << 30;

  explicit RowCounter(const TaskContext& context)
      : counts_(context),
        low_bytes_(context),
        high_bytes_(context),
        tallies_(context),
        carried_(context.worker_count()) {}

  void Count(std::size_t worker, const FrameGroups& groups);
  void CountFlagged(std::size_t worker, const FrameGroups& groups, const std::uint8_t* flags);
  void CountMarked(std::size_t worker, const FrameGroups& groups, const RowMask& marked);
  /// No value is further than `magnitude` from zero. Requires: that is below `kSummandLimit`.
  void CountAndSum(std::size_t worker, const FrameGroups& groups, const std::int32_t* values,
                   Int128 magnitude);

  /// Sets the flag of each slot, from `first` on, in which any worker has counted a row.
  void FlagUsedSlots(std::size_t first, std::span<std::uint8_t> flags) const;
  [[nodiscard]] std::vector<std::int64_t> Totals(const GroupPart& part) const;
  /// What is left of `row_counts` without the rows that were counted.
  [[nodiscard]] std::vector<std::int64_t> Others(const GroupPart& part,
                                                 std::span<const std::int64_t> row_counts) const;
  /// Adds what `CountAndSum` was given.
  void AddSums(const GroupPart& part, std::span<ExactSum> sums) const;

 private:
  struct Carried {
    std::int64_t count = 0;
    Int128 sum = 0;
  };

  void Carry(std::size_t worker, std::uint32_t slot, std::uint64_t& tally);
  /// Calls `visit(group, count, sum)`.
  template <typename Visitor>
  void ForEachTally(const GroupPart& part, Visitor visit) const;
  void CarryBytes(std::size_t worker, const FrameGroups& groups, std::uint32_t slot,
                  std::uint32_t carry);
  void CountInBytes(std::size_t worker, const FrameGroups& groups);

  /// A count is the sum of all these.
  WorkerArrays<std::int64_t> counts_;
  WorkerArrays<std::uint8_t> low_bytes_;
  /// Each is worth 256.
  WorkerArrays<std::uint8_t> high_bytes_;
  /// A count in the top 16 bits, above a sum of values that are each raised by `kSummandLimit`.
  WorkerArrays<std::uint64_t> tallies_;
  /// By worker and slot: what a tally or a high byte held each time that its count overflowed.
  std::vector<absl::flat_hash_map<std::uint32_t, Carried>> carried_;
};

}  // namespace orrery::scan
