#include "engine/scan/groups/group_index.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "engine/scan/joins/attached_resolver.h"
#include "runtime/key_table.h"

namespace orrery::scan {
namespace {

/// Zeroing and scanning this many slots costs less than hashing one row.
constexpr double kSlotsPerRow = 4;
constexpr double kAlwaysAnArray = 16384;
constexpr std::size_t kPartGroups = kMaxBlockRows;

/// Rows that follow each other into one slot each wait for the one before, so such runs are added
/// up apart.
bool StartsWithLongRuns(Rows slots) {
  constexpr std::size_t kSampleRows = 128;
  constexpr std::size_t kMinRunRows = 8;
  if (slots.size() <= kSampleRows) {
    return false;
  }
  const std::size_t changes =
      std::transform_reduce(slots.begin(), slots.begin() + kSampleRows, slots.begin() + 1, 0U,
                            std::plus(), std::not_equal_to());
  return changes * kMinRunRows <= kSampleRows;
}

std::optional<std::size_t> DecidingParent(const Star& star, const ExpressionList& expressions) {
  for (std::size_t table = 1; table < star.table_count() && !expressions.empty(); ++table) {
    const StarTable& joined = star.table(table);
    if (joined.method == JoinMethod::kAttached && joined.parent == 0 && !joined.condition &&
        std::ranges::all_of(expressions, [&](const ExpressionPtr& expression) {
          return star.Decides(table, *expression);
        })) {
      return table;
    }
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<GroupIndex> GroupIndex::Make(const Extent& extent,
                                             const ExpressionList& expressions,
                                             std::size_t bytes_per_group) {
  const std::optional<std::size_t> parent = DecidingParent(extent.star(), expressions);
  const Extent grouped = parent ? Axis::OfTable(extent, *parent).JoinedExtent(extent) : extent;
  GroupKeys keys = GroupKeys::OfSome(grouped, expressions);
  if (!keys.left_out().empty() && (parent || keys.left_out().size() == expressions.size())) {
    return nullptr;
  }
  return std::make_unique<GroupIndex>(grouped, std::move(keys), parent, bytes_per_group);
}

GroupIndex::GroupIndex(const Extent& extent, GroupKeys keys, std::optional<std::size_t> parent,
                       std::size_t bytes_per_group)
    : star_(extent.star()),
      keys_(std::move(keys)),
      parent_(parent),
      has_rows_(star_.context().worker_count()) {
  const TaskContext& context = star_.context();
  const std::uint64_t radix = keys_.radix();
  if (radix > 1 &&
      (radix > kMaxArrayRadix ||
       static_cast<double>(radix) > kAlwaysAnArray + kSlotsPerRow * extent.estimated_rows() ||
       radix * bytes_per_group * context.worker_count() > context.memory.free_bytes() / 2)) {
    gauges_.resize(context.worker_count());
    numbers_.reserve(context.worker_count());
    for (std::size_t worker = 0; worker < context.worker_count(); ++worker) {
      numbers_.emplace_back(context.memory);
    }
  }
}

std::optional<std::uint32_t> GroupIndex::FindSlots(Frame& frame, const Scratch<std::uint32_t>& room,
                                                   Rows& found) {
  std::uint32_t* slots = room.data();
  if (uses_array() && keys_.has_only_one_key()) {
    const std::optional<std::uint32_t> only = keys_.only_key().OnlyDigit(frame.piece());
    if (!only) {
      found = keys_.only_key().Digits(frame, room);
    }
    return only;
  }
  if (uses_array()) {
    return keys_.Compute(frame, slots);
  }
  const Scratch<std::uint64_t> keys;
  const std::optional<std::uint64_t> only = keys_.Compute(frame, keys.data());
  numbers_[frame.worker()].Insert(only ? std::span(&*only, 1) : keys.first(frame.size()), slots);
  gauges_[frame.worker()].Note(frame.size(), numbers_[frame.worker()].size());
  return only ? std::optional(slots[0]) : std::nullopt;
}

void GroupIndex::Assign(Frame& frame, const GroupsVisitor& visit) {
  const Scratch<std::uint32_t> slots;
  const auto size = static_cast<std::uint32_t>(frame.size());
  FrameGroups groups{.slots = slots.first(size)};
  std::optional<Frame> parents;
  const Scratch<std::uint32_t> ends;
  if (parent_) {
    const ParentRuns& runs = ParentRunsOf(frame);
    std::ranges::copy(runs.ends, ends.data());
    parents.emplace(star_, *parent_, ParentBlock(star_.rows(*parent_), frame.piece()),
                    frame.worker(), runs.parent_rows);
    groups = {0, slots.first(parents->size()), ends.first(parents->size()),
              parents->RowsOf(*parent_)};
  }
  if (const auto only = FindSlots(parents ? *parents : frame, slots, groups.slots)) {
    if (!parent_) {
      groups = {0, slots.first(1), Rows(&size, 1)};
    }
    std::fill_n(slots.data(), groups.slots.size(), *only);
  } else if (!parent_ && StartsWithLongRuns(groups.slots)) {
    if (groups.slots.data() != slots.data()) {
      std::ranges::copy(groups.slots, slots.data());
    }
    const std::size_t runs = CollapseRuns(slots.data(), size, ends.data());
    groups = {0, slots.first(runs), ends.first(runs)};
  }
  groups.slot_count = uses_array() ? keys_.radix() : numbers_[frame.worker()].size();
  has_rows_[frame.worker()] = 1;
  visit(groups);
}

void GroupIndex::ForEachPart(const SlotFlagger& flag_used, const PartVisitor& visit) const {
  if (uses_array()) {
    ForEachRange(flag_used, visit);
  } else {
    ForEachPartition(visit);
  }
}

void GroupIndex::ForEachRange(const SlotFlagger& flag_used, const PartVisitor& visit) const {
  const std::uint64_t radix = keys_.radix();
  star_.context().ParallelFor(
      (radix + kPartGroups - 1) / kPartGroups, [&](std::size_t number, std::size_t worker) {
        const std::size_t first = number * kPartGroups;
        const std::size_t size = std::min(kPartGroups, radix - first);
        GroupPart part;
        for (std::size_t owner = 0; owner < has_rows_.size(); ++owner) {
          if (has_rows_[owner] != 0) {
            part.sources.push_back({owner});
          }
        }
        const Scratch<std::uint8_t> used;
        std::ranges::fill(used.first(size), 0);
        flag_used(first, used.first(size));
        RowMask mask(size);
        KeepFlagged(used.data(), size, mask.words());
        const Scratch<std::uint32_t> room;
        Compact(nullptr, size, mask.words(), room.data());
        std::vector<std::uint32_t> slots(mask.Count());
        std::ranges::transform(room.first(slots.size()), slots.begin(),
                               [&](std::uint32_t slot) { return first + slot; });
        part.keys.assign(slots.begin(), slots.end());
        for (GroupPart::Source& source : part.sources) {
          source.from = slots;
          source.to.resize(slots.size());
          std::iota(source.to.begin(), source.to.end(), 0);
        }
        if (part.size() > 0) {
          visit(number, part, worker);
        }
      });
}

void GroupIndex::ForEachPartition(const PartVisitor& visit) const {
  const TaskContext& context = star_.context();
  std::size_t total = 0;
  for (const KeyNumbers& numbers : numbers_) {
    total += numbers.size();
  }
  const std::size_t count = std::bit_ceil(total / kPartGroups + 1);
  std::vector<std::optional<Partitions>> partitions(numbers_.size());
  context.ParallelFor(numbers_.size(), [&](std::size_t owner, std::size_t /*worker*/) {
    BudgetedArray<std::uint32_t> hashes(context.memory, kGroupingPurpose, numbers_[owner].size());
    std::ranges::transform(numbers_[owner].keys(), hashes.data(), KeyNumbers::PartitionHash);
    partitions[owner].emplace(
        Partitions::Of(hashes.span(), count - 1, count, context, kGroupingPurpose));
  });
  context.ParallelFor(count, [&](std::size_t number, std::size_t worker) {
    GroupPart part;
    KeyNumbers merged(context.memory);
    merged.MakeRoom(total / count + 1);
    std::vector<std::uint64_t> keys;
    for (std::size_t owner = 0; owner < numbers_.size(); ++owner) {
      const Rows slots = (*partitions[owner])[number];
      keys.resize(slots.size());
      std::ranges::transform(slots, keys.begin(),
                             [&](std::uint32_t slot) { return numbers_[owner].keys()[slot]; });
      part.sources.push_back(
          {owner, {slots.begin(), slots.end()}, std::vector<std::uint32_t>(slots.size())});
      merged.Insert(keys, part.sources.back().to.data());
    }
    part.keys.assign(merged.keys().begin(), merged.keys().end());
    if (part.size() > 0) {
      visit(number, part, worker);
    }
  });
}

}  // namespace orrery::scan
