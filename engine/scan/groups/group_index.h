#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/scan/groups/frame_groups.h"
#include "engine/scan/groups/group_keys.h"
#include "engine/scan/groups/key_numbers.h"
#include "engine/scan/groups/key_runs.h"
#include "runtime/partitioned_rows.h"

namespace orrery::scan {

/// Leads from rows to the slots of their groups. Where the keys are few enough, a key is its own
/// slot. Where the rows are stored in their order, each run of a key has one. Otherwise each worker
/// numbers the keys that it meets.
///
/// Thread safety: safe for different workers.
class GroupIndex {
 public:
  using GroupsVisitor = std::function<void(const FrameGroups&)>;
  /// Sets the flag of each slot, from `first` on, that has rows.
  using SlotFlagger = std::function<void(std::size_t first, std::span<std::uint8_t> flags)>;

  /// Null if the keys would be of no use. If they leave expressions out, only `keys()` may be used.
  static std::unique_ptr<GroupIndex> Make(const Extent& extent, const ExpressionList& expressions,
                                          std::size_t bytes_per_group);

  GroupIndex(const Extent& extent, const ExpressionList& expressions, GroupKeys keys,
             std::optional<std::size_t> parent, std::size_t bytes_per_group);

  [[nodiscard]] const GroupKeys& keys() const { return keys_; }
  [[nodiscard]] bool uses_array() const { return numbers_.empty() && !runs_; }
  [[nodiscard]] bool uses_runs() const { return runs_.has_value(); }
  /// The parent of the attached table, if its row decides the group, so that rows come in its runs.
  [[nodiscard]] std::optional<std::size_t> parent() const { return parent_; }

  void Assign(Frame& frame, const GroupsVisitor& visit);

  /// Whether the worker has met so many groups, in so few rows, that these would better be
  /// partitioned than looked up.
  [[nodiscard]] bool IsOutgrown(std::size_t worker) const {
    return !gauges_.empty() && !parent_ && gauges_[worker].is_outgrown();
  }

  /// After the scan, cuts the groups into parts and visits them in parallel. There are about
  /// `least_parts` even if the groups are few.
  void ForEachPart(std::size_t least_parts, const SlotFlagger& flag_used,
                   const PartVisitor& visit) const;

 private:
  /// Returns the slot if all rows have the same, and otherwise writes one for each. They go to
  /// `room`, unless the frame has them already: then `found` is pointed there.
  std::optional<std::uint32_t> FindSlots(Frame& frame, const Scratch<std::uint32_t>& room,
                                         Rows& found);
  /// Sets the slots of `groups`, which stand for the frame's rows, or for runs of them.
  void AssignRuns(Frame& frame, const Scratch<std::uint32_t>& slots,
                  const Scratch<std::uint32_t>& ends, FrameGroups& groups);
  [[nodiscard]] std::size_t SlotCount(std::size_t worker) const;
  void ForEachRange(std::size_t part_slots, const SlotFlagger& flag_used,
                    const PartVisitor& visit) const;
  void ForEachPartition(std::size_t count, const PartVisitor& visit) const;

  const Star& star_;
  GroupKeys keys_;
  std::optional<std::size_t> parent_;
  /// By worker.
  std::vector<std::uint8_t> has_rows_;
  /// By worker. Empty unless keys are hashed.
  std::vector<KeyNumbers> numbers_;
  std::vector<TableGauge> gauges_;
  std::optional<KeyRuns> runs_;
};

}  // namespace orrery::scan
