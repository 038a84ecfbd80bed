#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "engine/scan/kernels.h"
#include "engine/scan/rows/scratch.h"
#include "engine/scan/rows/table_rows.h"

namespace orrery::scan {

/// The group of each row of a frame, as a slot of its worker's aggregate states.
struct FrameGroups {
  /// Above every slot that the worker has used.
  std::size_t slot_count = 0;
  /// For each row or, if there are `ends`, for each run of rows.
  Rows slots;
  /// For each run, the row after its last.
  Rows ends;
  /// Where the runs are those of an attached table's parent rows: their numbers.
  Rows parents;

  [[nodiscard]] bool in_runs() const { return !ends.empty(); }
  /// Whether the runs are long enough for a call of a kernel each.
  [[nodiscard]] bool has_long_runs() const {
    return in_runs() && (ends.size() - 1) * 64 <= ends.back();
  }

  /// For each row. The result lies in `room` or in `slots`.
  [[nodiscard]] Rows RowSlots(const Scratch<std::uint32_t>& room) const {
    if (!in_runs()) {
      return slots;
    }
    ExpandRuns(slots.data(), ends.data(), ends.size(), 0, room.data());
    return room.first(ends.back());
  }

  /// Calls `visit(slot, first_row, end_row)`. Requires: `in_runs()`.
  template <typename Visitor>
  void ForEachRun(Visitor visit) const {
    std::uint32_t first = 0;
    for (std::size_t run = 0; run < ends.size(); first = ends[run++]) {
      visit(slots[run], first, ends[run]);
    }
  }
};

/// Some of the groups after a scan, numbered from 0, and where their states lie.
struct GroupPart {
  /// Slot `from[i]` of `worker` belongs to group `to[i]`. Slots ascend, and no two belong to the
  /// same group. A worker may have several sources.
  struct Source {
    std::size_t worker = 0;
    Rows from;
    Rows to;
    /// Whether the groups ascend too.
    bool is_in_order = false;
  };

  std::vector<std::uint64_t> keys;
  std::vector<Source> sources;

  [[nodiscard]] std::size_t size() const { return keys.size(); }
};

/// The part's sources last only for the call.
using PartVisitor = std::function<void(std::size_t number, const GroupPart&, std::size_t worker)>;

}  // namespace orrery::scan
