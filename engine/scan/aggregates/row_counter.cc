#include "engine/scan/aggregates/row_counter.h"

#include <numeric>

namespace orrery::scan {

void RowCounter::Count(std::size_t worker, const FrameGroups& groups) {
  std::int64_t* counts = counts_.Writable(worker, groups);
  if (groups.in_runs()) {
    groups.ForEachRun([&](std::uint32_t slot, std::uint32_t first, std::uint32_t end) {
      counts[slot] += end - first;
    });
    return;
  }
#pragma unroll 4
  for (const std::uint32_t slot : groups.slots) {
    ++counts[slot];
  }
}

void RowCounter::CountFlagged(std::size_t worker, const FrameGroups& groups,
                              const std::uint8_t* flags) {
  std::int64_t* counts = counts_.Writable(worker, groups);
  if (groups.in_runs()) {
    groups.ForEachRun([&](std::uint32_t slot, std::uint32_t first, std::uint32_t end) {
      counts[slot] += std::accumulate(flags + first, flags + end, 0U);
    });
    return;
  }
#pragma unroll 4
  for (const std::uint32_t slot : groups.slots) {
    counts[slot] += *flags++;
  }
}

std::vector<std::int64_t> RowCounter::Totals(const GroupPart& part) const {
  std::vector<std::int64_t> totals(part.size());
  counts_.ForEach(part, [&](std::uint32_t group, std::int64_t count) { totals[group] += count; });
  return totals;
}

std::vector<std::int64_t> RowCounter::Others(const GroupPart& part,
                                             std::span<const std::int64_t> row_counts) const {
  std::vector<std::int64_t> others(row_counts.begin(), row_counts.end());
  counts_.ForEach(part, [&](std::uint32_t group, std::int64_t count) { others[group] -= count; });
  return others;
}

}  // namespace orrery::scan
