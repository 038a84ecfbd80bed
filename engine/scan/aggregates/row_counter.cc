#include "engine/scan/aggregates/row_counter.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace orrery::scan {

namespace {

/// With more slots, 64-bit counts would not stay in the cache.
constexpr std::size_t kMaxWideSlots = 1 << 14;

template <typename T>
void FlagNonZero(const WorkerArrays<T>& counts, std::size_t first, std::span<std::uint8_t> flags) {
  for (std::size_t worker = 0; worker < counts.worker_count(); ++worker) {
    if (!counts.of(worker).empty()) {
      std::ranges::transform(
          counts.of(worker).subspan(first), flags, flags.begin(),
          [](T count, std::uint8_t flag) { return flag | (count != 0 ? 1 : 0); });
    }
  }
}

}  // namespace

void RowCounter::CountInBytes(std::size_t worker, const FrameGroups& groups) {
  std::uint8_t* bytes = low_bytes_.Writable(worker, groups);
  const auto add = [&, bytes](std::uint32_t slot, std::uint32_t rows) {
    const std::uint32_t sum = bytes[slot] + rows;
    bytes[slot] = sum;
    if (sum > 0xFF) [[unlikely]] {
      counts_.Writable(worker, groups)[slot] += sum & ~0xFFU;
    }
  };
  if (groups.in_runs()) {
    groups.ForEachRun([&](std::uint32_t slot, std::uint32_t first, std::uint32_t end) {
      add(slot, end - first);
    });
    return;
  }
  for (const std::uint32_t slot : groups.slots) {
    add(slot, 1);
  }
}

void RowCounter::Count(std::size_t worker, const FrameGroups& groups) {
  if (groups.slot_count > kMaxWideSlots) {
    CountInBytes(worker, groups);
    return;
  }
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

void RowCounter::FlagUsedSlots(std::size_t first, std::span<std::uint8_t> flags) const {
  FlagNonZero(counts_, first, flags);
  FlagNonZero(low_bytes_, first, flags);
}

std::vector<std::int64_t> RowCounter::Totals(const GroupPart& part) const {
  std::vector<std::int64_t> totals(part.size());
  const auto add = [&](std::uint32_t group, std::int64_t count) { totals[group] += count; };
  counts_.ForEach(part, add);
  low_bytes_.ForEach(part, add);
  return totals;
}

std::vector<std::int64_t> RowCounter::Others(const GroupPart& part,
                                             std::span<const std::int64_t> row_counts) const {
  std::vector<std::int64_t> others = Totals(part);
  std::ranges::transform(row_counts, others, others.begin(), std::minus());
  return others;
}

}  // namespace orrery::scan
