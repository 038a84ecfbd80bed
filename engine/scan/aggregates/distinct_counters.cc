#include "engine/scan/aggregates/distinct_counters.h"

#include <algorithm>

#include "engine/aggregates/sets/digit_sets.h"
#include "engine/scan/aggregates/digit_pairs.h"
#include "engine/scan/groups/group_keys.h"
#include "engine/scan/groups/worker_arrays.h"

namespace orrery::scan {
namespace {

using Counts = std::span<const std::int64_t>;

constexpr std::uint64_t kMaxRadix = std::uint64_t{1} << 30;
/// How many bits can be cleared in the time that hashing one row takes.
constexpr double kBitsPerRow = 2048;
/// Fewer sets stay in the cache well enough, and so do smaller bitmaps.
constexpr std::size_t kLeastPairedSlots = 2048;
constexpr double kLeastPairedBitsPerRow = 64;
constexpr double kLeastPairedRows = 100'000;

/// Counts a table's key where that table's row decides the group. A key then belongs to one group
/// only, so one bit for each row serves all groups.
class RowsOnceCounter final : public Aggregator {
 public:
  RowsOnceCounter(const Star& star, std::size_t table)
      : table_(table),
        is_parent_(star.table(table).method == JoinMethod::kAttached &&
                   star.table(table).parent == 0),
        seen_(star.context().memory, kDistinctPurpose, MaskWords(star.rows(table).limit())),
        counts_(star.context()) {}

  void Update(Frame& frame, const FrameGroups& groups) override {
    const bool by_run = is_parent_ && !groups.parents.empty();
    const Scratch<std::uint32_t> room;
    const Rows rows = by_run ? groups.parents : frame.RowsOf(table_);
    const Rows slots = by_run ? groups.slots : groups.RowSlots(room);
    std::int64_t* counts = counts_.Writable(frame.worker(), groups);
    for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
      std::uint64_t* word = &seen_[rows[first] / 64];
      std::uint64_t fresh = 0;
      for (; end < rows.size() && rows[end] / 64 == rows[first] / 64; ++end) {
        fresh |= std::uint64_t{1} << (rows[end] % 64);
      }
      if ((fresh & ~__atomic_load_n(word, __ATOMIC_RELAXED)) == 0) {
        continue;
      }
      fresh &= ~__atomic_fetch_or(word, fresh, __ATOMIC_RELAXED);
      for (std::size_t row = first; row < end; ++row) {
        counts[slots[row]] += static_cast<std::int64_t>(fresh >> (rows[row] % 64) & 1);
        fresh &= ~(std::uint64_t{1} << (rows[row] % 64));
      }
    }
  }

  Column Finish(const GroupPart& part, Counts /*row_counts*/, std::size_t /*worker*/) override {
    Column result = Column::Repeat(Value::BigInt(0), part.size());
    const auto totals = result.mutable_values<std::int64_t>();
    counts_.ForEach(part, [&](std::uint32_t group, std::int64_t count) { totals[group] += count; });
    return result;
  }

 private:
  const std::size_t table_;
  const bool is_parent_;
  BudgetedArray<std::uint64_t> seen_;
  WorkerArrays<std::int64_t> counts_;
};

class DigitCounter final : public Aggregator {
 public:
  DigitCounter(const TaskContext& context, GroupKeys keys)
      : context_(context), keys_(std::move(keys)), null_digit_(keys_.only_key().NullDigit()) {
    unions_.reserve(context.worker_count());
    for (std::size_t worker = 0; worker < context.worker_count(); ++worker) {
      sets_.push_back(std::make_unique<DigitSets>(keys_.radix(), context.memory));
      unions_.emplace_back(context.memory, kDistinctPurpose);
    }
  }

  void Update(Frame& frame, const FrameGroups& groups) override {
    const Scratch<std::uint32_t> room;
    const Rows digits = keys_.only_key().Digits(frame, room);
    DigitSets& sets = *sets_[frame.worker()];
    sets.GrowTo(groups.slot_count);
    if (groups.has_long_runs()) {
      groups.ForEachRun([&](std::uint32_t slot, std::uint32_t first, std::uint32_t end) {
        sets.Insert(slot, digits.subspan(first, end - first));
      });
    } else {
      const Scratch<std::uint32_t> slots;
      sets.Insert(groups.RowSlots(slots), digits);
    }
  }

  Column Finish(const GroupPart& part, Counts /*row_counts*/, std::size_t worker) override {
    const std::size_t width = part.sources.size();
    std::vector<std::uint32_t> slots(part.size() * width, kNoSlot);
    for (std::size_t place = 0; place < width; ++place) {
      const GroupPart::Source& source = part.sources[place];
      for (std::size_t index = 0;
           index < source.from.size() && source.from[index] < sets_[source.worker]->slot_count();
           ++index) {
        slots[source.to[index] * width + place] = source.from[index];
      }
    }
    unions_[worker].GrowTo(MaskWords(keys_.radix()));
    Column result = Column::Uninitialized(kBigIntType, part.size());
    const auto counts = result.mutable_values<std::int64_t>();
    for (std::size_t group = 0; group < part.size(); ++group) {
      counts[group] =
          CountUnion(part, std::span(slots).subspan(group * width, width), unions_[worker].span());
    }
    return result;
  }

 private:
  static constexpr std::uint32_t kNoSlot = ~0U;

  /// `slots` has one for each of the part's sources. `words` are all zero, before and after.
  [[nodiscard]] std::int64_t CountUnion(const GroupPart& part, Rows slots,
                                        std::span<std::uint64_t> words) const {
    absl::InlinedVector<const std::uint64_t*, 8> bitmaps;
    absl::InlinedVector<Rows, 8> lists;
    for (std::size_t place = 0; place < slots.size(); ++place) {
      if (slots[place] == kNoSlot) {
        continue;
      }
      const DigitSets& sets = *sets_[part.sources[place].worker];
      if (const std::uint64_t* bitmap = sets.bitmap(slots[place])) {
        bitmaps.push_back(bitmap);
      } else if (const Rows list = sets.list(slots[place]); !list.empty()) {
        lists.push_back(list);
      }
    }
    const auto has_null = [&](const std::uint64_t* bits) {
      return null_digit_ && TestBit(bits, *null_digit_) ? 1 : 0;
    };
    std::int64_t count = 0;
    if (!bitmaps.empty()) {
      context_.cancellation.Check();
      if (bitmaps.size() == 1 && lists.empty()) {
        return static_cast<std::int64_t>(CountBits(bitmaps[0], words.size())) -
               has_null(bitmaps[0]);
      }
      for (const std::uint64_t* bitmap : bitmaps) {
        OrWords(bitmap, words.size(), words.data());
      }
      count = static_cast<std::int64_t>(CountBits(words.data(), words.size()));
    }
    for (const Rows list : lists) {
      count += static_cast<std::int64_t>(SetNewBits(list, words.data()));
    }
    count -= has_null(words.data());
    if (!bitmaps.empty()) {
      std::ranges::fill(words, 0);
    }
    for (const Rows list : lists) {
      ClearWords(list, words.data());
    }
    return count;
  }

  const TaskContext& context_;
  const GroupKeys keys_;
  const std::optional<std::uint32_t> null_digit_;
  /// These are by worker.
  std::vector<std::unique_ptr<DigitSets>> sets_;
  std::vector<BudgetedArray<std::uint64_t>> unions_;
};

class PairCounter final : public Aggregator {
 public:
  PairCounter(const TaskContext& context, GroupKeys keys, std::size_t slot_count)
      : keys_(std::move(keys)), pairs_(slot_count, keys_.radix(), context) {}

  void Update(Frame& frame, const FrameGroups& groups) override {
    const Scratch<std::uint32_t> slots;
    const Scratch<std::uint32_t> digits;
    pairs_.Add(frame.worker(), groups.RowSlots(slots), keys_.only_key().Digits(frame, digits));
  }

  void Seal() override { pairs_.Count(keys_.only_key().NullDigit()); }

  Column Finish(const GroupPart& part, Counts /*row_counts*/, std::size_t /*worker*/) override {
    Column result = Column::Uninitialized(kBigIntType, part.size());
    std::ranges::transform(part.keys, result.mutable_values<std::int64_t>().begin(),
                           [&](std::uint64_t slot) { return pairs_.count(slot); });
    return result;
  }

 private:
  const GroupKeys keys_;
  DigitPairs pairs_;
};

bool PrefersPairs(const Extent& extent, std::size_t slot_count, std::uint64_t radix) {
  const double rows = extent.estimated_rows();
  return slot_count >= kLeastPairedSlots && rows >= kLeastPairedRows &&
         static_cast<double>(slot_count * radix) > kLeastPairedBitsPerRow * rows &&
         DigitPairs::CanTake(slot_count, radix, extent.row_count(), extent.star().context());
}

}  // namespace

AggregatorPtr TryDistinctCounter(const Extent& extent, const Aggregate& aggregate,
                                 const ExpressionList& groups,
                                 std::optional<std::size_t> array_size) {
  if (aggregate.kind != AggregateKind::kCount || !aggregate.distinct ||
      aggregate.arguments.size() != 1 || ColumnsOf(*aggregate.arguments[0]).empty()) {
    return nullptr;
  }
  const Star& star = extent.star();
  const std::size_t table = star.place(ColumnsOf(*aggregate.arguments[0])[0]).table;
  const bool always_matches =
      star.table(table).required || (star.table(table).method == JoinMethod::kAttached &&
                                     star.table(table).parent == 0 && !star.table(table).condition);
  if (table > 0 && always_matches && HoldsPrimaryKey(star, table, aggregate.arguments) &&
      std::ranges::all_of(
          groups, [&](const ExpressionPtr& group) { return star.Decides(table, *group); })) {
    return std::make_unique<RowsOnceCounter>(star, table);
  }
  std::optional<GroupKeys> keys = GroupKeys::Of(extent, aggregate.arguments);
  if (!keys || keys->radix() > kMaxRadix ||
      static_cast<double>(keys->radix()) > kBitsPerRow * (extent.estimated_rows() + 64)) {
    return nullptr;
  }
  if (array_size && PrefersPairs(extent, *array_size, keys->radix())) {
    return std::make_unique<PairCounter>(star.context(), std::move(*keys), *array_size);
  }
  return std::make_unique<DigitCounter>(star.context(), std::move(*keys));
}

}  // namespace orrery::scan
