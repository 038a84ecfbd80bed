#include "engine/operators/range_index.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/execution/whole_batch.h"
#include "proto/types/error.h"
#include "proto/types/ordering.h"

// The held rows are sorted by the value that must be below, so that those that meet that bound come
// first. Beside each is the greatest so far of the value that must be above, so that the rows
// before some place all miss that bound. A long interval would hold this place back for all rows
// after it, so long intervals move to a layer of their own.

namespace orrery {
namespace {

// Fewer held rows are all tried.
constexpr std::size_t kMinSortedRows = 8;
constexpr std::size_t kMaxLayers = 6;
// An interval is long if it ends after the one that starts so many places later.
constexpr std::size_t kCoveredIntervals = 8;
constexpr std::size_t kRangeBytesPerRow = 56;

/// For each probe, the first place from `begin` to `end` whose value compares to it as at least
/// `order`, which is 0 or 1.
RowList Cuts(const Column& sorted, std::uint32_t begin, std::uint32_t end, const Column& probes,
             int order) {
  RowList cuts(probes.size(), begin);
  VisitPhysical(sorted.type(), [&]<typename T>() {
    const T* values = sorted.values<T>().data();
    const T* wanted = probes.values<T>().data();
    // All searches take each step together, so that none waits for its own last one.
    for (std::uint32_t left = end - begin; left > 0; left /= 2) {
      const std::uint32_t step = (left + 1) / 2;
      for (std::size_t row = 0; row < cuts.size(); ++row) {
        const bool is_before = Compare(values[cuts[row] + step - 1], wanted[row]) < order;
        cuts[row] += step & -static_cast<std::uint32_t>(is_before);
      }
    }
  });
  return cuts;
}

/// Null if a value cannot be computed. An earlier condition may keep the join from needing it.
template <typename Computation>
std::optional<Column> UnlessBadValue(const Computation& compute) {
  try {
    return compute();
  } catch (const Error& error) {
    constexpr std::array kOfValues = {ErrorCode::kBadValue, ErrorCode::kInvalidArgument,
                                      ErrorCode::kNotFound, ErrorCode::kUnsupported};
    if (std::ranges::count(kOfValues, error.code()) == 0) {
      throw;
    }
    return std::nullopt;
  }
}

class RangeIndex final : public JoinIndex {
 public:
  RangeIndex(const JoinRange& range, const Layout& streamed, const Layout& held, const Batch& rows,
             const TaskContext& context)
      : reservation_(context.memory, "A join") {
    reservation_.Grow(rows.row_count * (range.empty() ? sizeof(std::uint32_t) : kRangeBytesPerRow));
    const auto side_of = [&](const std::optional<JoinRange::Bound>& bound) -> std::optional<Side> {
      if (!bound || rows.row_count < kMinSortedRows) {
        return std::nullopt;
      }
      std::optional<Column> values =
          UnlessBadValue([&] { return EvaluateWhole(bound->held, rows, held, context); });
      if (!values) {
        return std::nullopt;
      }
      return Side{*std::move(values), Evaluator(bound->streamed, streamed), bound->allows_equal};
    };
    below_ = side_of(range.below);
    above_ = side_of(range.above);
    if (below_ || above_) {
      Sort(context);
    } else {
      rows_ = RowRange(0, rows.row_count);
      layer_ends_ = {static_cast<std::uint32_t>(rows.row_count)};
    }
  }

  Candidates Find(const Batch& streamed) const override {
    const auto probes_of = [&](const std::optional<Side>& side) {
      return side ? UnlessBadValue([&] { return side->streamed.Evaluate(streamed); })
                  : std::nullopt;
    };
    const std::optional<Column> highs = probes_of(below_);
    const std::optional<Column> lows = probes_of(above_);
    std::vector<std::pair<RowList, RowList>> layers;
    std::uint32_t begin = 0;
    for (const std::uint32_t end : layer_ends_) {
      layers.emplace_back(lows ? Cuts(above_->held, begin, end, *lows, above_->allows_equal ? 0 : 1)
                               : RowList(streamed.row_count, begin),
                          highs
                              ? Cuts(below_->held, begin, end, *highs, below_->allows_equal ? 1 : 0)
                              : RowList(streamed.row_count, end));
      begin = end;
    }
    Candidates found{rows_.data()};
    found.runs.reserve(streamed.row_count);
    for (std::uint32_t row = 0; row < streamed.row_count; ++row) {
      if ((lows && lows->IsNull(row)) || (highs && highs->IsNull(row))) {
        continue;
      }
      for (const auto& [begins, ends] : layers) {
        if (begins[row] < ends[row]) {
          found.runs.push_back({row, begins[row], ends[row]});
        }
      }
    }
    return found;
  }

 private:
  struct Side {
    /// After `Sort`, it ascends within each layer.
    Column held;
    Evaluator streamed;
    bool allows_equal = false;
  };

  void Sort(const TaskContext& context) {
    const Column leading = (below_ ? below_ : above_)->held;
    const std::vector<SortColumn> order{{0}};
    RowList sorted = SortedRows({leading.size(), {leading}}, order, context);
    std::erase_if(sorted, [&](std::uint32_t row) {
      return leading.IsNull(row) || (above_ && above_->held.IsNull(row));
    });
    if (above_) {
      VisitPhysical(above_->held.type(), [&]<typename T>() { Layer<T>(std::move(sorted)); });
    } else {
      rows_ = std::move(sorted);
      layer_ends_ = {static_cast<std::uint32_t>(rows_.size())};
    }
    if (below_) {
      below_->held = leading.Take(rows_);
    }
  }

  template <typename T>
  void Layer(RowList rest) {
    const T* ends = above_->held.values<T>().data();
    RowList greatest;
    while (!rest.empty()) {
      RowList longer;
      const std::size_t first = rows_.size();
      for (std::size_t place = 0; place < rest.size(); ++place) {
        const std::uint32_t row = rest[place];
        if (layer_ends_.size() + 1 < kMaxLayers && place + kCoveredIntervals < rest.size() &&
            Compare(ends[row], ends[rest[place + kCoveredIntervals]]) > 0) {
          longer.push_back(row);
          continue;
        }
        const bool rises = rows_.size() == first || Compare(ends[row], ends[greatest.back()]) > 0;
        greatest.push_back(rises ? row : greatest.back());
        rows_.push_back(row);
      }
      layer_ends_.push_back(rows_.size());
      rest = std::move(longer);
    }
    above_->held = above_->held.Take(greatest);
  }

  MemoryReservation reservation_;
  std::optional<Side> below_;
  std::optional<Side> above_;
  RowList rows_;
  RowList layer_ends_;
};

}  // namespace

JoinRange JoinRange::Of(std::span<const ExpressionPtr> conditions, const ColumnSet& streamed) {
  std::vector<Bound> belows;
  std::vector<Bound> aboves;
  for (const ExpressionPtr& condition : conditions) {
    const CompareOp op = condition->compare;
    if (condition->kind != ExpressionKind::kCompare || op == CompareOp::kEqual ||
        op == CompareOp::kNotEqual || IsVolatile(*condition)) {
      continue;
    }
    const bool held_is_first = streamed.Touches(condition->arguments[1]);
    const Bound bound{condition->arguments[held_is_first ? 0 : 1],
                      condition->arguments[held_is_first ? 1 : 0],
                      op == CompareOp::kLessEqual || op == CompareOp::kGreaterEqual};
    if (streamed.Touches(bound.streamed) && streamed.Covers(bound.streamed) &&
        !streamed.Touches(bound.held) && !streamed.Covers(bound.held) &&
        !bound.held->type.has_synonyms()) {
      const bool first_is_less = op == CompareOp::kLess || op == CompareOp::kLessEqual;
      (first_is_less == held_is_first ? belows : aboves).push_back(bound);
    }
  }
  for (const Bound& below : belows) {
    for (const Bound& above : aboves) {
      if (SameExpression(*below.held, *above.held) ||
          SameExpression(*below.streamed, *above.streamed)) {
        return {below, above};
      }
    }
  }
  return {belows.empty() ? std::nullopt : std::optional(belows.front()),
          aboves.empty() ? std::nullopt : std::optional(aboves.front())};
}

std::unique_ptr<JoinIndex> MakeRangeIndex(const JoinRange& range, const Layout& streamed,
                                          const Layout& held, const Batch& rows,
                                          const TaskContext& context) {
  return std::make_unique<RangeIndex>(range, streamed, held, rows, context);
}

}  // namespace orrery
