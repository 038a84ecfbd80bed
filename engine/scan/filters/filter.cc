#include "engine/scan/filters/filter.h"

#include <utility>

#include "engine/scan/filters/block_judge.h"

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
      const ColumnBlock block = frame.piece().Read(place_.column);
      block.integers().KeepBetween(low_, high_, mask.words());
      mask.Subtract(block.null_bits());
      return;
    }
    const Column column = frame.Read(place_);
    KeepValuesBetween(column.values<std::int64_t>().data(), column.nulls().data(), column.size(),
                      low_, high_, mask.words());
  }

  [[nodiscard]] double cost() const override { return 1; }
  [[nodiscard]] double compact_below() const override { return 1.0 / 64; }

 private:
  ColumnPlace place_;
  std::int64_t low_;
  std::int64_t high_;
};

class SetFilter final : public Filter {
 public:
  SetFilter(const Axis& axis, std::shared_ptr<const PositionSet> set)
      : axis_(axis),
        set_(std::move(set)),
        is_range_(set_->is_range()),
        packed_column_(is_range_ ? axis.coded_column() : std::nullopt) {}

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    if (!axis_.Covers(piece)) {
      return Verdict::kAll;
    }
    const Reach reach =
        axis_.ReachOf(piece).value_or(Reach{1, static_cast<std::uint32_t>(set_->size() - 1), true});
    const std::size_t passing = (reach.count() > 0 ? set_->Count(reach.first, reach.count()) : 0) +
                                (reach.zero && set_->Contains(0) ? 1 : 0);
    if (passing == 0) {
      return Verdict::kNone;
    }
    return passing == reach.count() + (reach.zero ? 1 : 0) ? Verdict::kAll : Verdict::kSome;
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    if (packed_column_ && frame.is_whole_block() &&
        frame.piece()
            .Read(*packed_column_)
            .TryKeepCodesBetween(set_->least(), set_->greatest(), mask.words())) {
      return;
    }
    const Scratch<std::uint32_t> room;
    const Rows positions = axis_.Positions(frame, room);
    if (is_range_) {
      KeepBetween(positions.data(), positions.size(), set_->least(), set_->greatest(),
                  mask.words());
    } else {
      KeepInSet(positions.data(), positions.size(), set_->words(), set_->size(), mask.words());
    }
  }

  [[nodiscard]] double cost() const override {
    if ((axis_.joined_table() && !axis_.coded_column()) || axis_.is_numbering()) {
      return 30;
    }
    if (packed_column_) {
      return 1;
    }
    return is_range_ || set_->size() <= 512 ? 2 : 5;
  }
  [[nodiscard]] double compact_below() const override {
    return cost() <= 2 ? cost() / 32 : std::min(0.9, cost() / 16);
  }

 private:
  Axis axis_;
  std::shared_ptr<const PositionSet> set_;
  bool is_range_;
  std::optional<std::size_t> packed_column_;
};

class MatchFilter final : public Filter {
 public:
  explicit MatchFilter(std::size_t table) : table_(table) {}

  [[nodiscard]] Verdict Judge(const Piece& /*piece*/) const override { return Verdict::kSome; }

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

FilterPtr MakeSetFilter(const Axis& axis, std::shared_ptr<const PositionSet> set) {
  return std::make_unique<SetFilter>(axis, std::move(set));
}

FilterPtr MakeRowFilter(const Extent& extent, const Condition& condition,
                        const std::optional<Axis>& folded) {
  if (!condition.expression) {
    return std::make_unique<MatchFilter>(condition.table);
  }
  return std::make_unique<ExpressionFilter>(extent, condition.expression, folded);
}

}  // namespace orrery::scan
