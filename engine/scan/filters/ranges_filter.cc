#include "engine/scan/filters/ranges_filter.h"

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"

namespace orrery::scan {
namespace {

/// With more, a fold that reads each column once is quicker.
constexpr std::size_t kMaxAlternativeRanges = 16;

class AnyRangesFilter final : public Filter {
 public:
  using Ranges = std::vector<FilterPtr>;

  AnyRangesFilter(std::vector<Ranges> alternatives, std::size_t range_count)
      : alternatives_(std::move(alternatives)), range_count_(range_count) {}

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    Verdict best = Verdict::kNone;
    for (const Ranges& ranges : alternatives_) {
      best = std::max(best, JudgeAll(ranges, piece));
    }
    return best;
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    const RowMask wanted = mask;
    mask.ClearAll();
    for (const Ranges& ranges : alternatives_) {
      if (JudgeAll(ranges, frame.piece()) == Verdict::kNone) {
        continue;
      }
      RowMask passing = wanted;
      for (const FilterPtr& range : ranges) {
        range->Apply(frame, passing);
      }
      OrWords(passing.words(), passing.word_count(), mask.words());
    }
  }

  [[nodiscard]] double cost() const override { return static_cast<double>(range_count_); }
  [[nodiscard]] double compact_below() const override {
    return alternatives_[0][0]->compact_below();
  }

 private:
  static Verdict JudgeAll(const Ranges& ranges, const Piece& piece) {
    Verdict worst = Verdict::kAll;
    for (const FilterPtr& range : ranges) {
      worst = std::min(worst, range->Judge(piece));
    }
    return worst;
  }

  std::vector<Ranges> alternatives_;
  std::size_t range_count_;
};

}  // namespace

bool ColumnRanges::TryAdd(const Expression& term) {
  using enum CompareOp;
  const auto& sides = term.arguments;
  if (term.kind != ExpressionKind::kCompare || term.compare == kNotEqual ||
      sides[0]->kind != ExpressionKind::kColumn || sides[1]->kind != ExpressionKind::kConstant ||
      sides[1]->constant.is_null() || sides[0]->type.physical() != Physical::kInt64) {
    return false;
  }
  const auto [table, column] = extent_.star().place(sides[0]->column);
  if (table != extent_.root() || column == ScanColumn::kRowId ||
      extent_.star().rows(table).KeySpaceOf(column) != nullptr) {
    return false;
  }
  const CompareOp op = term.compare;
  const Int128 constant = sides[1]->constant.As<std::int64_t>();
  auto& [low, high] = intervals_[column];
  if (op != kLess && op != kLessEqual) {
    low = std::max(low, constant + (op == kGreater ? 1 : 0));
  }
  if (op != kGreater && op != kGreaterEqual) {
    high = std::min(high, constant - (op == kLess ? 1 : 0));
  }
  return true;
}

std::vector<FilterPtr> ColumnRanges::MakeFilters() const {
  std::vector<FilterPtr> filters;
  for (const auto& [column, interval] : intervals_) {
    const bool is_empty = interval.low > interval.high;
    filters.push_back(MakeRangeFilter({extent_.root(), column}, is_empty ? 1 : interval.low,
                                      is_empty ? 0 : interval.high));
  }
  return filters;
}

FilterPtr TryAnyRangesFilter(const Extent& extent, const Expression& condition) {
  if (condition.kind != ExpressionKind::kOr) {
    return nullptr;
  }
  std::vector<AnyRangesFilter::Ranges> alternatives;
  std::size_t range_count = 0;
  for (const ExpressionPtr& alternative : condition.arguments) {
    ColumnRanges ranges(extent);
    if (!std::ranges::all_of(Conjuncts(alternative),
                             [&](const ExpressionPtr& term) { return ranges.TryAdd(*term); })) {
      return nullptr;
    }
    alternatives.push_back(ranges.MakeFilters());
    range_count += alternatives.back().size();
    if (alternatives.back().empty() || range_count > kMaxAlternativeRanges) {
      return nullptr;
    }
  }
  return std::make_unique<AnyRangesFilter>(std::move(alternatives), range_count);
}

}  // namespace orrery::scan
