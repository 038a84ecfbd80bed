#include "engine/scan/aggregates/plain_aggregators.h"

#include <algorithm>

#include "engine/scan/aggregates/measure.h"
#include "engine/scan/aggregates/row_counter.h"

namespace orrery::scan {
namespace {

using Counts = std::span<const std::int64_t>;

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

/// Keeps the greatest rank. Values are ranked by flipping bits, so that an empty state, which is
/// zero, is the worst value for both `min` and `max`.
class ExtremeAggregator final : public Aggregator {
 public:
  ExtremeAggregator(const Extent& extent, const Aggregate& aggregate)
      : type_(aggregate.type),
        flip_(aggregate.kind == AggregateKind::kMax ? kSignBit : ~kSignBit),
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
  using enum AggregateKind;
  if (aggregate.distinct || !aggregate.order.empty() || aggregate.arguments.size() > 1) {
    return nullptr;
  }
  if (aggregate.Is(kCount)) {
    return std::make_unique<CountAggregator>(extent, aggregate);
  }
  if (aggregate.Is(kMin, kMax) && aggregate.type.physical() == Physical::kInt64) {
    return std::make_unique<ExtremeAggregator>(extent, aggregate);
  }
  return nullptr;
}

}  // namespace orrery::scan
