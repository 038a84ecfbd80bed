#include "engine/scan/groups/group_index.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "engine/scan/joins/attached_resolver.h"
#include "runtime/key_table.h"

namespace orrery::scan {
namespace {

/// Zeroing and merging this many slots, over all workers, costs less than hashing one row.
constexpr double kSlotsPerRow = 8;
constexpr double kAlwaysAnArray = 16384;
/// Arrays that are smaller stay in the cache.
constexpr std::uint64_t kLeastRadixOfRuns = 1 << 16;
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

/// Whether the rows of each block come in the order of the one key that the expressions have.
bool IsInStoredOrder(const Extent& extent, const ExpressionList& expressions) {
  const Star& star = extent.star();
  const TableRows& rows = star.rows(extent.root());
  const TableDefinition& definition = rows.table().definition();
  const std::vector<std::size_t>& order =
      definition.parent_key ? definition.foreign_keys[*definition.parent_key].columns
                            : definition.sort_key;
  if (rows.is_resident() || order.empty()) {
    return false;
  }
  // Codes are not in the order of their values.
  const auto leads = [&](const ExpressionPtr& expression) {
    return expression->kind == ExpressionKind::kColumn &&
           star.place(expression->column) == ColumnPlace{extent.root(), order[0]} &&
           rows.KeySpaceOf(order[0]) == nullptr;
  };
  return HoldsPrimaryKey(star, extent.root(), expressions) ||
         std::ranges::any_of(expressions, leads);
}

bool FitsArrays(const Extent& extent, std::uint64_t radix, std::size_t bytes_per_group) {
  const TaskContext& context = extent.star().context();
  const std::size_t workers = std::min(context.worker_count(), extent.pieces().size());
  const double slots = kAlwaysAnArray + kSlotsPerRow * extent.estimated_rows() /
                                            static_cast<double>(std::max<std::size_t>(workers, 2));
  return radix <= 1 ||
         (radix <= kMaxArrayRadix && static_cast<double>(radix) <= slots &&
          radix * bytes_per_group * context.worker_count() <= context.memory.free_bytes() / 2);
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
  return std::make_unique<GroupIndex>(grouped, expressions, std::move(keys), parent,
                                      bytes_per_group);
}

GroupIndex::GroupIndex(const Extent& extent, const ExpressionList& expressions, GroupKeys keys,
                       std::optional<std::size_t> parent, std::size_t bytes_per_group)
    : star_(extent.star()),
      keys_(std::move(keys)),
      parent_(parent),
      has_rows_(star_.context().worker_count()) {
  const TaskContext& context = star_.context();
  if (keys_.radix() >= kLeastRadixOfRuns && keys_.has_only_one_key() &&
      IsInStoredOrder(extent, expressions)) {
    runs_.emplace(context);
  } else if (!FitsArrays(extent, keys_.radix(), bytes_per_group)) {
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

void GroupIndex::AssignRuns(Frame& frame, const Scratch<std::uint32_t>& slots,
                            const Scratch<std::uint32_t>& ends, FrameGroups& groups) {
  const Scratch<std::uint32_t> run_keys;
  const Scratch<std::uint32_t> run_ends;
  if (const Rows keys = keys_.only_key().Digits(frame, run_keys); keys.data() != run_keys.data()) {
    std::ranges::copy(keys, run_keys.data());
  }
  const std::size_t count = CollapseRuns(run_keys.data(), frame.size(), run_ends.data());
  const std::uint32_t first = runs_->Add(frame.worker(), run_keys.first(count));
  if (count == frame.size()) {
    std::iota(slots.data(), slots.data() + count, first);
  } else if (parent_ || count * 2 > frame.size()) {
    std::iota(run_keys.data(), run_keys.data() + count, first);
    ExpandRuns(run_keys.data(), run_ends.data(), count, 0, slots.data());
  } else {
    std::iota(slots.data(), slots.data() + count, first);
    std::copy_n(run_ends.data(), count, ends.data());
    groups = {0, slots.first(count), ends.first(count)};
  }
}

std::size_t GroupIndex::SlotCount(std::size_t worker) const {
  if (uses_array()) {
    return keys_.radix();
  }
  return runs_ ? runs_->slot_count(worker) : numbers_[worker].size();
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
  if (runs_) {
    AssignRuns(parents ? *parents : frame, slots, ends, groups);
  } else if (const auto only = FindSlots(parents ? *parents : frame, slots, groups.slots)) {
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
  groups.slot_count = SlotCount(frame.worker());
  has_rows_[frame.worker()] = 1;
  visit(groups);
}

void GroupIndex::ForEachPart(std::size_t least_parts, const SlotFlagger& flag_used,
                             const PartVisitor& visit) const {
  std::size_t slot_count = SlotCount(0);
  for (std::size_t worker = 1; worker < has_rows_.size() && !uses_array(); ++worker) {
    slot_count += SlotCount(worker);
  }
  const std::size_t part_slots = std::min(slot_count / least_parts + 1, kPartGroups);
  if (uses_array()) {
    ForEachRange(part_slots, flag_used, visit);
  } else if (runs_) {
    runs_->ForEachPart(part_slots, visit);
  } else {
    ForEachPartition(std::bit_ceil(slot_count / part_slots + 1), visit);
  }
}

void GroupIndex::ForEachRange(std::size_t part_slots, const SlotFlagger& flag_used,
                              const PartVisitor& visit) const {
  const std::uint64_t radix = keys_.radix();
  star_.context().ParallelFor(
      (radix + part_slots - 1) / part_slots, [&](std::size_t number, std::size_t worker) {
        const auto first = static_cast<std::uint32_t>(number * part_slots);
        const std::size_t size = std::min(part_slots, radix - first);
        const Scratch<std::uint8_t> used;
        std::ranges::fill(used.first(size), 0);
        flag_used(first, used.first(size));
        RowMask mask(size);
        KeepFlagged(used.data(), size, mask.words());
        const Scratch<std::uint32_t> room;
        Compact(nullptr, size, mask.words(), room.data());
        const std::span slots = room.first(mask.Count());
        if (slots.empty()) {
          return;
        }
        for (std::uint32_t& slot : slots) {
          slot += first;
        }
        GroupPart part{.keys = {slots.begin(), slots.end()}};
        for (std::size_t owner = 0; owner < has_rows_.size(); ++owner) {
          if (has_rows_[owner] != 0) {
            part.sources.push_back({owner, slots, FirstRows(slots.size()), true});
          }
        }
        visit(number, part, worker);
      });
}

void GroupIndex::ForEachPartition(std::size_t count, const PartVisitor& visit) const {
  const TaskContext& context = star_.context();
  std::vector<std::optional<Partitions>> partitions(numbers_.size());
  context.ParallelFor(numbers_.size(), [&](std::size_t owner, std::size_t /*worker*/) {
    BudgetedArray<std::uint32_t> hashes(context.memory, kGroupingPurpose, numbers_[owner].size());
    std::ranges::transform(numbers_[owner].keys(), hashes.data(), KeyNumbers::PartitionHash);
    partitions[owner].emplace(
        Partitions::Of(hashes.span(), count - 1, count, context, kGroupingPurpose));
  });
  context.ParallelFor(count, [&](std::size_t number, std::size_t worker) {
    std::size_t slot_count = 0;
    for (const std::optional<Partitions>& own : partitions) {
      slot_count += (*own)[number].size();
    }
    std::vector<std::uint64_t> keys(slot_count);
    std::vector<std::uint32_t> groups(slot_count);
    GroupPart part;
    for (std::size_t owner = 0, first = 0; owner < numbers_.size(); ++owner) {
      const Rows slots = (*partitions[owner])[number];
      std::ranges::transform(slots, keys.data() + first,
                             [&](std::uint32_t slot) { return numbers_[owner].keys()[slot]; });
      part.sources.push_back({owner, slots, Rows(groups).subspan(first, slots.size())});
      first += slots.size();
    }
    KeyNumbers merged(context.memory);
    merged.MakeRoom(slot_count + 1);
    merged.Insert(keys, groups.data());
    part.keys.assign(merged.keys().begin(), merged.keys().end());
    if (part.size() > 0) {
      visit(number, part, worker);
    }
  });
}

}  // namespace orrery::scan
