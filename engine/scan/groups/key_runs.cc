#include "engine/scan/groups/key_runs.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "engine/scan/groups/key_numbers.h"
#include "proto/types/error.h"

namespace orrery::scan {
namespace {

/// Numbers the distinct keys, and leaves only those. Requires: there are some, and none descends.
void NumberAscending(std::vector<std::uint64_t>& keys, std::uint32_t* numbers) {
  std::uint64_t* distinct = keys.data();
  std::uint64_t previous = keys[0];
  std::uint32_t last = 0;
  for (const std::uint64_t key : keys) {
    last += key != std::exchange(previous, key) ? 1 : 0;
    distinct[last] = key;
    *numbers++ = last;
  }
  keys.resize(last + 1);
}

}  // namespace

KeyRuns::KeyRuns(const TaskContext& context) : context_(context) {
  workers_.reserve(context.worker_count());
  for (std::size_t worker = 0; worker < context.worker_count(); ++worker) {
    workers_.push_back({{context.memory, kGroupingPurpose}, {context.memory, kGroupingPurpose}});
  }
}

std::uint32_t KeyRuns::Add(std::size_t worker, Rows keys) {
  constexpr std::size_t kMaxSlots = std::size_t{1} << 31;
  Worker& own = workers_[worker];
  const auto first_slot = static_cast<std::uint32_t>(own.keys.size());
  if (first_slot > kMaxSlots) {
    Fail(ErrorCode::kResourceExhausted, "GROUP BY gives more than {} groups.", kMaxSlots);
  }
  own.keys.GrowTo(first_slot + keys.size());
  std::ranges::copy(keys, own.keys.data() + first_slot);
  for (auto first = keys.begin(); first != keys.end();) {
    const auto end = std::is_sorted_until(first, keys.end());
    own.stretches.Append({*first, *(end - 1), static_cast<std::uint32_t>(worker),
                          first_slot + static_cast<std::uint32_t>(first - keys.begin()),
                          static_cast<std::uint32_t>(end - first)});
    first = end;
  }
  return first_slot;
}

std::vector<KeyRuns::Range> KeyRuns::CutIntoRanges(std::size_t part_slots) const {
  std::vector<Stretch> stretches;
  for (const Worker& worker : workers_) {
    std::ranges::copy(worker.stretches.span(), std::back_inserter(stretches));
  }
  std::ranges::sort(stretches, {}, [](const Stretch& stretch) {
    return std::pair(stretch.first_key, stretch.last_key);
  });
  std::vector<Range> ranges(1);
  std::size_t slots = 0;
  for (const Stretch& stretch : stretches) {
    if (slots >= part_slots && stretch.first_key > ranges.back().low) {
      ranges.back().high = stretch.first_key - 1;
      ranges.push_back({.low = stretch.first_key});
      slots = 0;
    }
    slots += stretch.size;
  }
  for (const Stretch& stretch : stretches) {
    for (auto range = std::ranges::lower_bound(ranges, stretch.first_key, {}, &Range::high);
         range != ranges.end() && range->low <= stretch.last_key; ++range) {
      range->stretches.push_back(stretch);
    }
  }
  return ranges;
}

GroupPart KeyRuns::Merge(const Range& range, std::vector<std::uint32_t>& from,
                         std::vector<std::uint32_t>& to) const {
  std::vector<Rows> inside;
  std::size_t slot_count = 0;
  for (const Stretch& stretch : range.stretches) {
    const Rows keys =
        workers_[stretch.worker].keys.span().subspan(stretch.first_slot, stretch.size);
    inside.emplace_back(std::ranges::lower_bound(keys, range.low),
                        std::ranges::upper_bound(keys, range.high));
    slot_count += inside.back().size();
  }
  GroupPart part;
  if (slot_count == 0) {
    return part;
  }
  from.resize(slot_count);
  to.resize(slot_count);
  part.keys.reserve(slot_count);
  for (std::size_t index = 0; index < inside.size(); ++index) {
    const Rows keys = inside[index];
    const std::size_t worker = range.stretches[index].worker;
    const std::span slots = std::span(from).subspan(part.keys.size(), keys.size());
    std::iota(slots.begin(), slots.end(),
              static_cast<std::uint32_t>(keys.data() - workers_[worker].keys.data()));
    if (!keys.empty()) {
      part.sources.push_back({worker, slots, Rows(to).subspan(part.keys.size(), keys.size())});
    }
    part.keys.insert(part.keys.end(), keys.begin(), keys.end());
  }
  if (std::ranges::is_sorted(part.keys)) {
    NumberAscending(part.keys, to.data());
    for (GroupPart::Source& source : part.sources) {
      source.is_in_order = true;
    }
    return part;
  }
  KeyNumbers merged(context_.memory);
  merged.MakeRoom(slot_count);
  merged.Insert(part.keys, to.data());
  part.keys.assign(merged.keys().begin(), merged.keys().end());
  return part;
}

void KeyRuns::ForEachPart(std::size_t part_slots, const PartVisitor& visit) const {
  const std::vector<Range> ranges = CutIntoRanges(part_slots);
  context_.ParallelFor(ranges.size(), [&](std::size_t number, std::size_t worker) {
    std::vector<std::uint32_t> from;
    std::vector<std::uint32_t> to;
    if (const GroupPart part = Merge(ranges[number], from, to); part.size() > 0) {
      visit(number, part, worker);
    }
  });
}

}  // namespace orrery::scan
