#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/scan/groups/frame_groups.h"
#include "engine/scan/groups/key_numbers.h"
#include "runtime/budgeted_array.h"
#include "runtime/task_context.h"

namespace orrery::scan {

/// One value for each slot of each worker, zero at first. A worker that writes none has no array.
///
/// Thread safety: safe for different workers.
template <typename T>
class WorkerArrays {
 public:
  explicit WorkerArrays(const TaskContext& context) {
    arrays_.reserve(context.worker_count());
    for (std::size_t worker = 0; worker < context.worker_count(); ++worker) {
      arrays_.emplace_back(context.memory, kGroupingPurpose);
    }
  }

  [[nodiscard]] T* Writable(std::size_t worker, const FrameGroups& groups) {
    arrays_[worker].GrowTo(groups.slot_count);
    return arrays_[worker].data();
  }
  [[nodiscard]] std::span<const T> of(std::size_t worker) const { return arrays_[worker].span(); }
  [[nodiscard]] std::size_t worker_count() const { return arrays_.size(); }

  /// Calls `visit(group, value)` for each value that a worker holds for a group of the part.
  template <typename Visitor>
  void ForEach(const GroupPart& part, Visitor visit) const {
    for (const GroupPart::Source& source : part.sources) {
      const std::span<const T> values = of(source.worker);
      // Under a FILTER, a worker may not have reached the last slots.
      const Rows from(source.from.begin(), std::ranges::lower_bound(source.from, values.size()));
      if (from.empty()) {
        continue;
      }
      const Rows to = source.to.first(from.size());
      if (from.back() - from[0] + 1 == from.size() && source.is_in_order &&
          to.back() - to[0] + 1 == to.size()) {
        const T* next = values.data() + from[0];
        for (std::size_t group = to[0], end = group + to.size(); group < end; ++group) {
          visit(group, *next++);
        }
        continue;
      }
      for (std::size_t index = 0; index < from.size(); ++index) {
        visit(to[index], values[from[index]]);
      }
    }
  }

 private:
  std::vector<BudgetedArray<T>> arrays_;
};

}  // namespace orrery::scan
