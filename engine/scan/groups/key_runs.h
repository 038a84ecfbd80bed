#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/scan/groups/frame_groups.h"
#include "runtime/budgeted_array.h"
#include "runtime/task_context.h"

namespace orrery::scan {

/// Gives each run of equal keys a slot of its own, without looking for earlier ones. Where keys
/// ascend within blocks, few groups get several slots, and states are written and merged in order.
///
/// Thread safety: safe for different workers.
class KeyRuns {
 public:
  explicit KeyRuns(const TaskContext& context);

  [[nodiscard]] std::size_t slot_count(std::size_t worker) const {
    return workers_[worker].keys.size();
  }

  /// Takes the keys of a frame's runs, and returns the first of their consecutive slots.
  /// Throws: kResourceExhausted.
  std::uint32_t Add(std::size_t worker, Rows keys);

  /// Cuts the groups into ranges of keys with about `part_slots` slots, and visits them in
  /// parallel.
  void ForEachPart(std::size_t part_slots, const PartVisitor& visit) const;

 private:
  /// Consecutive slots of one worker, whose keys ascend.
  struct Stretch {
    std::uint32_t first_key;
    std::uint32_t last_key;
    std::uint32_t worker;
    std::uint32_t first_slot;
    std::uint32_t size;
  };
  struct alignas(64) Worker {
    /// By slot.
    BudgetedArray<std::uint32_t> keys;
    BudgetedArray<Stretch> stretches;
  };
  /// The keys from `low` to `high`, and the stretches that reach them.
  struct Range {
    std::uint32_t low = 0;
    std::uint32_t high = ~0U;
    std::vector<Stretch> stretches;
  };

  [[nodiscard]] std::vector<Range> CutIntoRanges(std::size_t part_slots) const;
  /// Its sources point into `from` and `to`.
  [[nodiscard]] GroupPart Merge(const Range& range, std::vector<std::uint32_t>& from,
                                std::vector<std::uint32_t>& to) const;

  const TaskContext& context_;
  std::vector<Worker> workers_;
};

}  // namespace orrery::scan
