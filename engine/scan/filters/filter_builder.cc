#include "engine/scan/filters/filter_builder.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "engine/expression/builders.h"
#include "engine/scan/filters/block_judge.h"
#include "engine/scan/filters/clue_filters.h"
#include "engine/scan/filters/comparison_filter.h"
#include "engine/scan/filters/filter_chain.h"
#include "engine/scan/filters/ranges_filter.h"
#include "engine/scan/filters/set_filter.h"
#include "engine/scan/groups/term_axis.h"
#include "engine/scan/joins/key_filter.h"

namespace orrery::scan {
namespace {

/// Whether the filter must test the rows of a whole sample of many pieces. The workers judge each
/// piece anyway, so one thread need not do that first.
bool SeemsToPruneNothing(const Filter& filter, std::span<const Piece> pieces) {
  constexpr std::size_t kManyPieces = 512;
  constexpr std::size_t kSampleSize = 61;
  if (pieces.size() < kManyPieces) {
    return false;
  }
  for (std::size_t index = 1; index <= kSampleSize; ++index) {
    if (filter.Judge(pieces[index * pieces.size() / (kSampleSize + 1)]) != Verdict::kSome) {
      return false;
    }
  }
  return true;
}

class FilterBuilder {
 public:
  FilterBuilder(Extent& extent, const std::vector<Condition>& conditions)
      : extent_(extent),
        star_(extent.star()),
        conditions_(conditions),
        progress_(conditions.size()),
        ranges_(extent) {}

  Filters Build() {
    for (std::size_t index = 0; index < conditions_.size(); ++index) {
      Classify(index);
    }
    for (FilterPtr& range : ranges_.MakeFilters()) {
      AddMovable(std::move(range), 1);
    }
    for (const auto& [column, members] : by_column_) {
      FoldColumn(column, members);
    }
    // Small tables first: what they prune may make a large one not worth folding.
    std::vector<std::pair<std::size_t, Members>> branches(by_branch_.begin(), by_branch_.end());
    std::ranges::sort(branches, {},
                      [&](const auto& branch) { return star_.rows(branch.first).limit(); });
    for (const auto& [table, members] : branches) {
      FoldBranch(table, members);
    }
    for (const std::size_t index : mixed_) {
      FoldMixed(index);
    }
    for (std::size_t index = 0; index < conditions_.size(); ++index) {
      const ExpressionPtr& expression = conditions_[index].expression;
      if (FilterPtr lookup = expression ? MakeLookupFilter(extent_, *expression) : nullptr) {
        filters_.movable.push_back(std::move(lookup));
      }
      if (!progress_[index].is_done) {
        FilterPtr filter =
            progress_[index].comparison
                ? std::move(progress_[index].comparison)
                : MakeRowFilter(extent_, conditions_[index], progress_[index].folded_in_part);
        if (expression) {
          filters_.fixed.push_back(WithTextClue(extent_, *expression, std::move(filter)));
        } else {
          filters_.movable.push_back(std::move(filter));
        }
      }
    }
    return std::move(filters_);
  }

 private:
  using Members = std::vector<std::size_t>;

  struct Progress {
    bool is_done = false;
    std::optional<Axis> folded_in_part;
    FilterPtr comparison;
  };

  void Classify(std::size_t index) {
    const Expression* expression = conditions_[index].expression.get();
    if (expression != nullptr && star_.FollowsPairTest(*expression)) {
      return;
    }
    if (KeyFilter keys = MakeKeyFilter(extent_, conditions_[index]); keys.filter) {
      AddMovable(std::move(keys.filter), keys.passing_share);
      progress_[index].is_done = true;
      return;
    }
    const std::size_t root = extent_.root();
    if (const auto branch = expression != nullptr ? star_.Branch(root, *expression)
                                                  : star_.Branch(root, conditions_[index].table)) {
      by_branch_[*branch].push_back(index);
      return;
    }
    if (expression == nullptr) {
      return;
    }
    if (ranges_.TryAdd(*expression)) {
      progress_[index].is_done = true;
      return;
    }
    if (FilterPtr ranges = TryAnyRangesFilter(extent_, *expression)) {
      progress_[index].is_done = true;
      AddMovable(std::move(ranges), 1);
      return;
    }
    if (const BlockJudge judge(extent_, *expression); judge.is_useful()) {
      extent_.DropPieces([&](const Piece& piece) { return judge.Judge(piece) == Verdict::kNone; });
    }
    if (const std::optional<ColumnPlace> place = star_.OnlyColumn(*expression, root)) {
      by_column_[place->column].push_back(index);
    } else if (!star_.rows(root).is_resident()) {
      mixed_.push_back(index);
    }
  }

  void AddMovable(FilterPtr filter, double passing_share) {
    const std::uint64_t rows_before = extent_.row_count();
    bool is_needed = SeemsToPruneNothing(*filter, extent_.pieces());
    if (!is_needed) {
      extent_.DropPieces([&](const Piece& piece) {
        const Verdict verdict = filter->Judge(piece);
        is_needed = is_needed || verdict == Verdict::kSome;
        return verdict == Verdict::kNone;
      });
    }
    // A filter that prunes has shown its effect already.
    if (is_needed && extent_.row_count() > rows_before / 10 * 9) {
      extent_.ExpectShare(passing_share);
    }
    if (is_needed) {
      filters_.movable.push_back(std::move(filter));
    }
  }

  void AddSet(const Axis& axis, const std::shared_ptr<PositionSet>& set, std::uint64_t tested,
              const Members& members) {
    set->Seal();
    const bool covers_all = std::ranges::all_of(
        extent_.pieces(), [&](const Piece& piece) { return axis.Covers(piece); });
    for (const std::size_t index : members) {
      progress_[index] = {covers_all, axis};
    }
    AddMovable(
        MakeSetFilter(axis, set),
        covers_all ? static_cast<double>(set->count()) / static_cast<double>(tested + 1) : 1);
  }

  void FoldColumn(std::size_t column, const Members& members) {
    const TableRows& table = star_.rows(extent_.root());
    if (table.is_resident() && table.KeySpaceOf(column) == nullptr) {
      return;  // Without statistics, finding the range costs as much as testing each row.
    }
    std::vector<ExpressionPtr> terms;
    for (const std::size_t index : members) {
      terms.push_back(conditions_[index].expression);
    }
    const std::optional<Axis> axis = Axis::OfColumn(extent_, column, terms);
    if (!axis) {
      return;
    }
    if (const auto named = NamedCodes(table.KeySpaceOf(column), terms, axis->size());
        named || axis->IsWorthFolding(extent_)) {
      Fold(*axis, MakeAnd(terms), members, named);
    }
  }

  void FoldMixed(std::size_t index) {
    const ExpressionPtr& expression = conditions_[index].expression;
    if (FilterPtr comparison = TryComparisonFilter(extent_, expression)) {
      // Bare columns cannot fail.
      progress_[index].is_done = std::ranges::all_of(
          expression->arguments,
          [](const ExpressionPtr& side) { return side->kind == ExpressionKind::kColumn; });
      if (progress_[index].is_done) {
        AddMovable(std::move(comparison), 1);
      } else {
        progress_[index].comparison = std::move(comparison);
      }
    } else if (const auto terms = MakeTermAxis(extent_, expression)) {
      Fold(terms->axis, terms->expression, {index});
    }
  }

  /// If a term names the only texts that can pass: their codes below `limit`, ascending.
  static std::optional<std::vector<Code>> NamedCodes(const KeySpace* keys,
                                                     std::span<const ExpressionPtr> terms,
                                                     std::size_t limit) {
    for (const ExpressionPtr& term : terms) {
      const std::optional<Column> values = keys != nullptr ? ValuesNamedBy(*term) : std::nullopt;
      if (values && values->type().is_string() && values->size() <= kMaxBlockRows) {
        std::vector<Code> codes(values->size());
        keys->Find({&*values, 1}, codes);
        std::erase_if(codes, [&](Code code) { return code == 0 || code >= limit; });
        std::ranges::sort(codes);
        codes.erase(std::ranges::unique(codes).begin(), codes.end());
        return codes;
      }
    }
    return std::nullopt;
  }

  /// No position passes that is not in `only`.
  void Fold(const Axis& axis, const ExpressionPtr& expression, const Members& members,
            const std::optional<std::vector<Code>>& only = std::nullopt) {
    TryFold([&] {
      const FrameExpression condition(expression);
      const auto set = std::make_shared<PositionSet>(axis.size(), star_.context().memory);
      const auto test = [&](Rows positions) {
        auto passing = condition.evaluator.Select(axis.Read(condition.layout, positions));
        for (std::uint32_t& position : passing) {
          position = positions[position];
        }
        set->Add(passing);
      };
      if (!only) {
        axis.ForEachPart(test);
      } else if (!only->empty()) {
        test(*only);
      }
      AddSet(axis, set, axis.size(), members);
    });
  }

  void FoldBranch(std::size_t table, const Members& members) {
    const auto asks_for_match = [&](std::size_t index) {
      return !conditions_[index].expression && conditions_[index].table == table;
    };
    if (star_.rows(table).table().definition().kind != TableKind::kDimension &&
        std::ranges::all_of(members, asks_for_match)) {
      return;  // Only an ordinal can be the number of an absent row.
    }
    const Axis axis = Axis::OfTable(extent_, table);
    if (!axis.IsWorthFolding(extent_)) {
      return;
    }
    std::vector<Condition> conditions;
    for (const std::size_t index : members) {
      conditions.push_back(conditions_[index]);
    }
    TryFold([&] {
      Extent joined = axis.JoinedExtent(extent_);
      const double tested = joined.estimated_rows();
      FilterChain chain(joined, conditions);
      const auto set = std::make_shared<PositionSet>(axis.size(), star_.context().memory);
      joined.VisitAll([&](Frame& frame, RowMask& mask) {
        const std::size_t count = chain.Mark(frame, mask);
        if (count > 0 && frame.size() == frame.piece().row_count) {
          set->AddMask(frame.piece().first_row, mask);
        } else if (count > 0) {
          frame.Keep(mask, count);
          set->Add(frame.RowsOf(table));
        }
      });
      AddSet(axis, set, static_cast<std::uint64_t>(tested), members);
      extent_.SetJoinedRows(table, set);
    });
  }

  Extent& extent_;
  const Star& star_;
  const std::vector<Condition>& conditions_;
  std::vector<Progress> progress_;
  ColumnRanges ranges_;
  std::map<std::size_t, Members> by_column_;
  std::map<std::size_t, Members> by_branch_;
  /// The conditions that read several columns or branches.
  Members mixed_;
  Filters filters_;
};

}  // namespace

Filters BuildFilters(Extent& extent, const std::vector<Condition>& conditions) {
  return FilterBuilder(extent, conditions).Build();
}

}  // namespace orrery::scan
