#include "engine/scan/aggregates/plain_aggregators.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "engine/expression/cast_kernel.h"
#include "engine/scan/aggregates/measure.h"
#include "engine/scan/aggregates/row_counter.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"

namespace orrery::scan {
namespace {

using Counts = std::span<const std::int64_t>;

void SetNullWhereEmpty(Counts counts, Column& column) {
  if (std::ranges::find(counts, 0) != counts.end()) {
    std::ranges::transform(counts, column.mutable_nulls().begin(),
                           [](std::int64_t count) { return count == 0; });
  }
}

class CountAggregator final : public Aggregator {
 public:
  CountAggregator(const Extent& extent, const Aggregate& aggregate)
      : nulls_(extent.star().context()) {
    if (aggregate.arguments.empty()) {
      return;
    }
    const Expression& argument = *aggregate.arguments[0];
    argument_.emplace(aggregate.arguments[0]);
    if (argument.kind == ExpressionKind::kColumn) {
      const ColumnPlace place = extent.star().place(argument.column);
      if (place.table == extent.root() && place.column != ScanColumn::kRowId) {
        column_ = place.column;
      }
    }
  }

  void Update(Frame& frame, const FrameGroups& groups) override {
    if (!argument_ || (column_ && frame.piece().is_block() &&
                       frame.piece().statistics(*column_).null_count == 0)) {
      return;
    }
    if (const Column values = frame.Evaluate(*argument_); values.may_have_nulls()) {
      nulls_.CountFlagged(frame.worker(), groups, values.nulls().data());
    }
  }

  Column Finish(const GroupPart& part, Counts row_counts, std::size_t /*worker*/) override {
    Column counts = Column::Uninitialized(kBigIntType, part.size());
    std::ranges::copy(nulls_.Others(part, row_counts),
                      counts.mutable_values<std::int64_t>().begin());
    return counts;
  }

 private:
  std::optional<FrameExpression> argument_;
  std::optional<std::size_t> column_;
  RowCounter nulls_;
};

class SumAggregator final : public Aggregator {
 public:
  SumAggregator(const Extent& extent, const Aggregate& aggregate)
      : type_(aggregate.type),
        scale_(aggregate.arguments[0]->type.scale),
        argument_(aggregate.arguments[0]),
        measure_(MakeMeasure(extent, aggregate.arguments[0])),
        headrooms_(extent.star().context().worker_count()),
        narrow_(extent.star().context()),
        wide_(extent.star().context()),
        nulls_(extent.star().context()) {}

  void Update(Frame& frame, const FrameGroups& groups) override {
    const Scratch<std::int64_t> values;
    const Scratch<std::uint8_t> nulls;
    const std::optional<Bounds> bounds = measure_->Read(frame, values.data(), nulls);
    if (!bounds) {
      AddColumn(frame.worker(), groups, frame.Evaluate(argument_));
      return;
    }
    if (nulls.in_use()) {
      ZeroNulls(nulls.data(), frame.size(), values.data());
      nulls_.CountFlagged(frame.worker(), groups, nulls.data());
    }
    Int128& headroom = headrooms_[frame.worker()].left;
    const Int128 most = std::max(-Int128{bounds->min}, Int128{bounds->max}) * frame.size();
    if (most <= headroom) {
      headroom -= most;
      AddNarrow(groups, values.first(frame.size()), narrow_.Writable(frame.worker(), groups));
    } else {
      AddWide(frame.worker(), groups, values.data(), nullptr);
    }
  }

  Column Finish(const GroupPart& part, Counts row_counts, std::size_t /*worker*/) override {
    Column sums = Column::Uninitialized(Type::Numeric(kMaxNumericDigits, scale_), part.size());
    const auto totals = sums.mutable_values<Int128>();
    std::ranges::fill(totals, 0);
    narrow_.ForEach(part, [&](std::uint32_t group, std::int64_t sum) { totals[group] += sum; });
    bool is_wide = false;
    wide_.ForEach(part, [&](std::uint32_t group, Int128 sum) {
      Add(sum, totals[group]);
      is_wide = true;
    });
    if (is_wide && !type_.is_float() && !std::ranges::all_of(totals, [](Int128 sum) {
          return FitsDigits(sum, kMaxNumericDigits);
        })) {
      FailOverflow();
    }
    const std::vector<std::int64_t> counts = nulls_.Others(part, row_counts);
    Column result = type_.is_float() ? Averages(totals, counts) : Convert(sums, type_);
    SetNullWhereEmpty(counts, result);
    return result;
  }

 private:
  /// How much a worker may still add to its 64-bit sums, whichever groups it goes to.
  struct alignas(64) Headroom {
    Int128 left = std::numeric_limits<std::int64_t>::max();
  };

  [[noreturn]] static void FailOverflow() {
    Fail(ErrorCode::kBadValue, "A sum overflows: it has more than {} digits.", kMaxNumericDigits);
  }

  static void Add(Int128 value, Int128& sum) {
    if (__builtin_add_overflow(sum, value, &sum)) {
      FailOverflow();
    }
  }

  static void AddNarrow(const FrameGroups& groups, std::span<std::int64_t> values,
                        std::int64_t* sums) {
    if (!groups.in_runs()) {
#pragma unroll 4
      for (std::size_t row = 0; row < values.size(); ++row) {
        sums[groups.slots[row]] += values[row];
      }
    } else if (groups.has_long_runs()) {
      groups.ForEachRun([&](std::uint32_t slot, std::uint32_t first, std::uint32_t end) {
        sums[slot] += Sum(values.data() + first, end - first);
      });
    } else {
      // Differences of a running total take no branch.
      std::partial_sum(values.begin(), values.end(), values.begin());
      std::int64_t before = 0;
      groups.ForEachRun([&](std::uint32_t slot, std::uint32_t /*first*/, std::uint32_t end) {
        sums[slot] += values[end - 1] - std::exchange(before, values[end - 1]);
      });
    }
  }

  template <typename T>
  void AddWide(std::size_t worker, const FrameGroups& groups, const T* values,
               const std::uint8_t* nulls) {
    Int128* sums = wide_.Writable(worker, groups);
    const Scratch<std::uint32_t> room;
    const Rows slots = groups.RowSlots(room);
    for (std::size_t row = 0; row < slots.size(); ++row) {
      Add(nulls != nullptr && nulls[row] != 0 ? 0 : values[row], sums[slots[row]]);
    }
  }

  void AddColumn(std::size_t worker, const FrameGroups& groups, const Column& column) {
    if (column.type().physical() == Physical::kInt64) {
      AddWide(worker, groups, column.values<std::int64_t>().data(), column.nulls().data());
    } else {
      AddWide(worker, groups, column.values<Int128>().data(), column.nulls().data());
    }
    if (column.may_have_nulls()) {
      nulls_.CountFlagged(worker, groups, column.nulls().data());
    }
  }

  [[nodiscard]] Column Averages(std::span<const Int128> sums, Counts counts) const {
    Column averages = Column::Uninitialized(type_, sums.size());
    std::ranges::transform(
        sums, counts, averages.mutable_values<double>().begin(),
        [&](Int128 sum, std::int64_t count) {
          return static_cast<double>(
              static_cast<long double>(sum) /
              (static_cast<long double>(kPowersOfTen[scale_]) * std::max<std::int64_t>(count, 1)));
        });
    return averages;
  }

  const Type type_;
  const int scale_;
  const FrameExpression argument_;
  const std::unique_ptr<const Measure> measure_;
  std::vector<Headroom> headrooms_;
  WorkerArrays<std::int64_t> narrow_;
  WorkerArrays<Int128> wide_;
  RowCounter nulls_;
};

/// Keeps the greatest rank. Values are ranked by flipping bits, so that an empty state, which is
/// zero, is the worst value for both `min` and `max`.
class ExtremeAggregator final : public Aggregator {
 public:
  ExtremeAggregator(const Extent& extent, const Aggregate& aggregate)
      : type_(aggregate.type),
        flip_(aggregate.name == "max" ? kSignBit : ~kSignBit),
        argument_(aggregate.arguments[0]),
        ranks_(extent.star().context()),
        nulls_(extent.star().context()) {}

  void Update(Frame& frame, const FrameGroups& groups) override {
    const Column column = frame.Evaluate(argument_);
    const std::int64_t* values = column.values<std::int64_t>().data();
    std::uint64_t* ranks = ranks_.Writable(frame.worker(), groups);
    if (groups.has_long_runs() && !column.may_have_nulls()) {
      groups.ForEachRun([&](std::uint32_t slot, std::uint32_t first, std::uint32_t end) {
        Bounds bounds{values[first], values[first]};
        FindBounds(values + first, end - first, bounds.min, bounds.max);
        ranks[slot] = std::max({ranks[slot], bounds.min ^ flip_, bounds.max ^ flip_});
      });
      return;
    }
    const Scratch<std::uint32_t> room;
    const Rows slots = groups.RowSlots(room);
    const std::uint8_t* nulls = column.nulls().data();
    for (std::size_t row = 0; row < slots.size(); ++row) {
      const std::uint64_t rank = nulls != nullptr && nulls[row] != 0 ? 0 : values[row] ^ flip_;
      if (rank > ranks[slots[row]]) {
        ranks[slots[row]] = rank;
      }
    }
    if (nulls != nullptr) {
      nulls_.CountFlagged(frame.worker(), groups, nulls);
    }
  }

  Column Finish(const GroupPart& part, Counts row_counts, std::size_t /*worker*/) override {
    std::vector<std::uint64_t> best(part.size());
    ranks_.ForEach(part, [&](std::uint32_t group, std::uint64_t rank) {
      best[group] = std::max(best[group], rank);
    });
    Column result = Column::Uninitialized(type_, part.size());
    std::ranges::transform(best, result.mutable_values<std::int64_t>().begin(),
                           [&](std::uint64_t rank) { return rank ^ flip_; });
    SetNullWhereEmpty(nulls_.Others(part, row_counts), result);
    return result;
  }

 private:
  static constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

  const Type type_;
  const std::uint64_t flip_;
  const FrameExpression argument_;
  WorkerArrays<std::uint64_t> ranks_;
  RowCounter nulls_;
};

}  // namespace

AggregatorPtr TryPlainAggregator(const Extent& extent, const Aggregate& aggregate) {
  const std::string& name = aggregate.name;
  if (aggregate.distinct || !aggregate.order.empty() || aggregate.arguments.size() > 1) {
    return nullptr;
  }
  if (name == "count") {
    return std::make_unique<CountAggregator>(extent, aggregate);
  }
  if ((name == "sum" || name == "avg") && aggregate.arguments[0]->type.is_exact_number()) {
    return std::make_unique<SumAggregator>(extent, aggregate);
  }
  if ((name == "min" || name == "max") && aggregate.type.physical() == Physical::kInt64) {
    return std::make_unique<ExtremeAggregator>(extent, aggregate);
  }
  return nullptr;
}

}  // namespace orrery::scan
