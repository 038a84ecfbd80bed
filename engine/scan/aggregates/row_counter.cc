#include "engine/scan/aggregates/row_counter.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "engine/scan/aggregates/group_totals.h"

namespace orrery::scan {

namespace {

/// With more slots, 64-bit counts would not stay in the cache.
constexpr std::size_t kMaxWideSlots = 1 << 14;
constexpr int kTallySumBits = 48;
constexpr std::int64_t kTallyCountLimit = 1 << (64 - kTallySumBits);

static_assert((kTallyCountLimit + kMaxBlockRows) * 2 * RowCounter::kSummandLimit <
              std::uint64_t{1} << kTallySumBits);

std::int64_t TallySum(std::uint64_t tally, std::int64_t count) {
  return static_cast<std::int64_t>(tally % (std::uint64_t{1} << kTallySumBits)) -
         count * RowCounter::kSummandLimit;
}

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

void RowCounter::CarryBytes(std::size_t worker, const FrameGroups& groups, std::uint32_t slot,
                            std::uint32_t carry) {
  std::uint8_t& byte = high_bytes_.Writable(worker, groups)[slot];
  const std::uint32_t sum = byte + carry;
  byte = sum;
  if (sum > 0xFF) {
    carried_[worker][slot].count += (sum & ~0xFFU) << 8;
  }
}

void RowCounter::CountInBytes(std::size_t worker, const FrameGroups& groups) {
  std::uint8_t* bytes = low_bytes_.Writable(worker, groups);
  const auto add = [&, bytes](std::uint32_t slot, std::uint32_t rows) {
    const std::uint32_t sum = bytes[slot] + rows;
    bytes[slot] = sum;
    if (sum > 0xFF) [[unlikely]] {
      CarryBytes(worker, groups, slot, sum >> 8);
    }
  };
  if (groups.in_runs()) {
    groups.ForEachRun([&](std::uint32_t slot, std::uint32_t first, std::uint32_t end) {
      add(slot, end - first);
    });
    return;
  }
#pragma unroll 4
  for (const std::uint32_t slot : groups.slots) {
    if (++bytes[slot] == 0) [[unlikely]] {
      CarryBytes(worker, groups, slot, 1);
    }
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
  AddUpRows(
      groups, [](std::size_t /*row*/) { return 1; },
      [counts](std::uint32_t slot, std::int64_t rows) { counts[slot] += rows; });
}

void RowCounter::CountMarked(std::size_t worker, const FrameGroups& groups, const RowMask& marked) {
  const auto count = static_cast<std::uint32_t>(marked.Count());
  if (count == 0) {
    return;
  }
  if (groups.ends.size() == 1) {
    Count(worker, {groups.slot_count, groups.slots, Rows(&count, 1)});
    return;
  }
  const Scratch<std::uint32_t> room;
  Compact(groups.RowSlots(room).data(), marked.size(), marked.words(), room.data());
  Count(worker, {groups.slot_count, room.first(count)});
}

[[gnu::noinline]] void RowCounter::Carry(std::size_t worker, std::uint32_t slot,
                                         std::uint64_t& tally) {
  const std::int64_t count = kTallyCountLimit + static_cast<std::int64_t>(tally >> kTallySumBits);
  Carried& carried = carried_[worker][slot];
  carried.count += count;
  carried.sum += TallySum(tally, count);
  tally = 0;
}

void RowCounter::CountAndSum(std::size_t worker, const FrameGroups& groups,
                             const std::int32_t* values, Int128 magnitude) {
  constexpr std::uint64_t kOneRow = (std::uint64_t{1} << kTallySumBits) + kSummandLimit;
  std::uint64_t* tallies = tallies_.Writable(worker, groups);
  AddUpValues<kOneRow>(
      groups, values, magnitude, [=, this](std::uint32_t slot, std::uint64_t total) {
        if (__builtin_add_overflow(tallies[slot], total, &tallies[slot])) [[unlikely]] {
          Carry(worker, slot, tallies[slot]);
        }
      });
}

template <typename Visitor>
void RowCounter::ForEachTally(const GroupPart& part, Visitor visit) const {
  tallies_.ForEach(part, [&](std::uint32_t group, std::uint64_t tally) {
    const auto count = static_cast<std::int64_t>(tally >> kTallySumBits);
    visit(group, count, TallySum(tally, count));
  });
  for (const GroupPart::Source& source : part.sources) {
    for (const auto& [slot, carried] : carried_[source.worker]) {
      if (const auto found = std::ranges::lower_bound(source.from, slot);
          found != source.from.end() && *found == slot) {
        visit(source.to[found - source.from.begin()], carried.count, carried.sum);
      }
    }
  }
}

void RowCounter::AddSums(const GroupPart& part, std::span<ExactSum> sums) const {
  ForEachTally(part, [&](std::uint32_t group, std::int64_t /*count*/, Int128 sum) {
    sums[group].units += sum;
  });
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
  FlagNonZero(high_bytes_, first, flags);
  FlagNonZero(tallies_, first, flags);
  for (const auto& slots : carried_) {
    for (const auto& [slot, carried] : slots) {
      if (slot - first < flags.size()) {
        flags[slot - first] = 1;
      }
    }
  }
}

std::vector<std::int64_t> RowCounter::Totals(const GroupPart& part) const {
  std::vector<std::int64_t> totals(part.size());
  const auto add = [&](std::uint32_t group, std::int64_t count) { totals[group] += count; };
  counts_.ForEach(part, add);
  low_bytes_.ForEach(part, add);
  high_bytes_.ForEach(part,
                      [&](std::uint32_t group, std::int64_t count) { add(group, count << 8); });
  ForEachTally(part, [&](std::uint32_t group, std::int64_t count, Int128) { add(group, count); });
  return totals;
}

std::vector<std::int64_t> RowCounter::Others(const GroupPart& part,
                                             std::span<const std::int64_t> row_counts) const {
  std::vector<std::int64_t> others = Totals(part);
  std::ranges::transform(row_counts, others, others.begin(), std::minus());
  return others;
}

}  // namespace orrery::scan
