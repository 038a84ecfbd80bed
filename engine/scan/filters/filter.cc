#include "engine/scan/filters/filter.h"

#include <tuple>

#include "engine/scan/filters/block_judge.h"
#include "engine/scan/filters/stream_ranges.h"

namespace orrery::scan {
namespace {

class RangeFilter final : public Filter {
 public:
  RangeFilter(ColumnPlace place, std::int64_t low, std::int64_t high)
      : place_(place), low_(low), high_(high) {}

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    if (!piece.is_block()) {
      return Verdict::kSome;
    }
    const BlockStatistics& statistics = piece.statistics(place_.column);
    const std::int64_t min = statistics.min_integer();
    const std::int64_t max = statistics.max_integer();
    if (statistics.all_null() || max < low_ || min > high_ || low_ > high_) {
      return Verdict::kNone;
    }
    return min >= low_ && max <= high_ && statistics.null_count == 0 ? Verdict::kAll
                                                                     : Verdict::kSome;
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    if (frame.is_whole_block()) {
      KeepInBlock(frame.piece(), mask);
      return;
    }
    if (frame.is_dense()) {
      RowMask passing(frame.piece().row_count);
      KeepInBlock(frame.piece(), passing);
      std::ignore = frame.KeepMarked(passing.words(), mask);
      return;
    }
    const Column column = frame.Read(place_);
    KeepValuesBetween(column.values<std::int64_t>().data(), column.nulls().data(), column.size(),
                      low_, high_, mask.words());
  }

  [[nodiscard]] double cost() const override { return 1; }
  [[nodiscard]] double CostIn(const Piece& piece) const override {
    return PackedTestCost(piece, place_.column);
  }
  [[nodiscard]] double compact_below() const override { return 1.0 / 64; }

 private:
  void KeepInBlock(const Piece& piece, RowMask& mask) const {
    const ColumnBlock block = piece.Read(place_.column);
    block.integers().KeepBetween(low_, high_, mask.words());
    mask.Subtract(block.null_bits());
  }

  ColumnPlace place_;
  std::int64_t low_;
  std::int64_t high_;
};

class MatchFilter final : public Filter {
 public:
  MatchFilter(const Extent& extent, std::size_t table) : table_(table) {
    if (table != extent.root() && extent.star().table(table).method == JoinMethod::kAsOf) {
      versions_ = Axis::OfTable(extent, table);
    }
  }

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    const std::optional<Reach> reach = versions_ ? versions_->ReachOf(piece) : std::nullopt;
    return reach && !reach->zero ? Verdict::kAll : Verdict::kSome;
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    const TableRows& table = frame.star().rows(table_);
    if (table.table().definition().kind == TableKind::kDimension ||
        (table.is_resident() && table_ == frame.root())) {
      const Scratch<std::uint8_t> present;
      table.table().dimension().ReadPresence(frame.RowsOf(table_), present.first(frame.size()));
      KeepFlagged(present.data(), frame.size(), mask.words());
    } else if (table_ != frame.root() || !frame.piece().is_block()) {
      KeepBetween(frame.RowsOf(table_).data(), frame.size(), 1, ~0U, mask.words());
    }
  }

  [[nodiscard]] double cost() const override { return 30; }
  [[nodiscard]] double compact_below() const override { return 0.5; }

 private:
  std::size_t table_;
  std::optional<Axis> versions_;
};

class ExpressionFilter final : public Filter {
 public:
  ExpressionFilter(const Extent& extent, const ExpressionPtr& expression,
                   const std::optional<Axis>& folded)
      : expression_(expression), judge_(extent, *expression), folded_(folded) {}

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    return folded_ && folded_->Covers(piece) ? Verdict::kAll : judge_.Judge(piece);
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    const Column met = frame.Evaluate(expression_);
    KeepValuesBetween(met.values<std::int64_t>().data(), met.nulls().data(), met.size(), 1, 1,
                      mask.words());
  }

  [[nodiscard]] double cost() const override { return 100; }
  [[nodiscard]] double compact_below() const override { return 1; }

 private:
  FrameExpression expression_;
  BlockJudge judge_;
  std::optional<Axis> folded_;
};

}  // namespace

std::vector<Condition> ConditionsOf(const ExpressionPtr& filter) {
  std::vector<Condition> conditions;
  for (const ExpressionPtr& term : Conjuncts(filter)) {
    conditions.push_back({term});
  }
  return conditions;
}

FilterPtr MakeRangeFilter(ColumnPlace place, std::int64_t low, std::int64_t high) {
  return std::make_unique<RangeFilter>(place, low, high);
}

FilterPtr MakeRowFilter(const Extent& extent, const Condition& condition,
                        const std::optional<Axis>& folded) {
  if (!condition.expression) {
    return std::make_unique<MatchFilter>(extent, condition.table);
  }
  return std::make_unique<ExpressionFilter>(extent, condition.expression, folded);
}

}  // namespace orrery::scan
