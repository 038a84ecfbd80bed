#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "engine/scan/groups/frame_groups.h"
#include "engine/scan/kernels.h"
#include "storage/encoding/bit_packing.h"

namespace orrery::scan {

/// Calls `add(slot, total)` with totals of `term(row)` that together cover each row once. They wrap
/// around, and the terms are taken in order. Requires: groups that are not in runs.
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

/// The same for runs, given `totals[row]`, the sum of the values up to that row. Differences of
/// those take no branch. Requires: each run's sum fits the signed `Total`.
template <std::uint64_t kBias, typename Total, typename Add>
void AddUpRuns(const FrameGroups& groups, const Total* totals, Add add) {
  const auto run_total = [totals, ends = groups.ends.data(), first = 0U,
                          before = Total{0}](std::size_t run) mutable {
    const std::uint32_t end = ends[run];
    const Total after = totals[end - 1];
    return kBias * (end - std::exchange(first, end)) +
           static_cast<std::make_signed_t<Total>>(after - std::exchange(before, after));
  };
  AddUpRows({groups.slot_count, groups.slots}, run_total, add);
}

/// The same for `values[row] + kBias`, in groups of any form. No value is further than `magnitude`
/// from zero.
template <std::uint64_t kBias, typename T, typename Add>
void AddUpValues(const FrameGroups& groups, const T* values, Int128 magnitude, Add add) {
  if (!groups.in_runs()) {
    AddUpRows(groups, [values](std::size_t row) { return kBias + values[row]; }, add);
    return;
  }
  if (groups.has_long_runs()) {
    groups.ForEachRun([&](std::uint32_t slot, std::uint32_t first, std::uint32_t end) {
      add(slot, kBias * (end - first) + Sum(values + first, end - first));
    });
    return;
  }
  const std::size_t count = groups.ends.back();
  if (sizeof(T) == 4 && magnitude * LongestRun(groups.ends.data(), groups.ends.size()) <=
                            std::numeric_limits<std::int32_t>::max()) {
    const Scratch<std::uint32_t> totals;
    RunningTotals(reinterpret_cast<const std::uint32_t*>(values), count, 0, totals.data());
    AddUpRuns<kBias>(groups, totals.data(), add);
    return;
  }
  const Scratch<std::uint64_t> room;
  std::uint64_t* totals = room.data();
  std::uint64_t total = 0;
#pragma unroll 8
  for (std::size_t row = 0; row < count; ++row) {
    totals[row] = total += static_cast<std::uint64_t>(values[row]);
  }
  AddUpRuns<kBias>(groups, totals, add);
}

}  // namespace orrery::scan
