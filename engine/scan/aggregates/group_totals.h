#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "engine/scan/groups/frame_groups.h"
#include "engine/scan/kernels.h"

namespace orrery::scan {

/// Calls `add(slot, total)` with totals of `term(row)` that together cover each row once. They wrap
/// around. Requires: groups that are not in runs.
template <typename Term, typename Add>
void AddUpRows(const FrameGroups& groups, Term term, Add add) {
  constexpr std::size_t kFewSlots = 32;
  constexpr std::size_t kStripes = 8;
  const std::uint32_t* slots = groups.slots.data();
  const std::size_t count = groups.slots.size();
  std::size_t row = 0;
  if (groups.slot_count <= kFewSlots && count >= 4 * kFewSlots * kStripes) {
    // Each addition to a slot would wait for the one before, so neighbours add to different copies.
    std::array<std::array<std::uint64_t, kFewSlots>, kStripes> stripes{};
    for (; row + kStripes <= count; row += kStripes) {
#pragma unroll
      for (std::size_t stripe = 0; stripe < kStripes; ++stripe) {
        stripes[stripe][slots[row + stripe]] += term(row + stripe);
      }
    }
    for (std::uint32_t slot = 0; slot < groups.slot_count; ++slot) {
      std::uint64_t total = 0;
      for (const auto& stripe : stripes) {
        total += stripe[slot];
      }
      add(slot, total);
    }
  }
#pragma unroll 4
  for (; row < count; ++row) {
    add(slots[row], term(row));
  }
}

/// The same for `values[row] + kBias`, in groups of any form.
template <std::uint64_t kBias, typename T, typename Add>
void AddUpValues(const FrameGroups& groups, const T* values, Add add) {
  if (!groups.in_runs()) {
    AddUpRows(groups, [values](std::size_t row) { return kBias + values[row]; }, add);
  } else if (groups.has_long_runs()) {
    groups.ForEachRun([&](std::uint32_t slot, std::uint32_t first, std::uint32_t end) {
      add(slot, kBias * (end - first) + Sum(values + first, end - first));
    });
  } else {
    // Differences of a running total take no branch.
    const Scratch<std::uint64_t> room;
    std::uint64_t* totals = room.data();
    std::uint64_t total = 0;
#pragma unroll 8
    for (std::size_t row = 0, count = groups.ends.back(); row < count; ++row) {
      totals[row] = total += static_cast<std::uint64_t>(values[row]);
    }
    std::uint64_t before = 0;
    groups.ForEachRun([&](std::uint32_t slot, std::uint32_t /*first*/, std::uint32_t end) {
      const std::uint64_t after = totals[end - 1] + kBias * end;
      add(slot, after - std::exchange(before, after));
    });
  }
}

}  // namespace orrery::scan
