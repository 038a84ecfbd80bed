#include "engine/scan/joins/key_filter.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "engine/execution/key_membership.h"
#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/scan/filters/set_filter.h"
#include "storage/table/parent_keys.h"

namespace orrery::scan {
namespace {

// How many codes can be tested in the time that it takes to find one key's code.
constexpr std::size_t kCodesPerLookup = 6;
// A test that may be left out rests if more rows pass it, but for one block in so many.
constexpr double kMaxUsefulShare = 0.75;
constexpr std::uint32_t kBlocksPerTrial = 16;
constexpr double kUnknownShare = 0.25;

/// Which rows a condition takes, by whether a set has their key.
enum class Takes { kFound, kMissing, kMissingOrNull };

struct KeyTest {
  /// Null if the condition is no such test.
  const KeyMembership* keys = nullptr;
  const Expression* call = nullptr;
  Takes takes = Takes::kFound;

  /// Knows the forms that IN, EXISTS and their negations are given.
  static KeyTest Of(const Expression& condition) {
    const bool is_negated = condition.kind == ExpressionKind::kNot;
    const Expression* call = is_negated ? condition.arguments[0].get() : &condition;
    const bool null_is_false =
        call->kind == ExpressionKind::kCoalesce && call->arguments.size() == 2 &&
        SameExpression(*call->arguments[1], *MakeConstant(Value::Boolean(false)));
    call = null_is_false ? call->arguments[0].get() : call;
    const Takes negated = null_is_false ? Takes::kMissingOrNull : Takes::kMissing;
    return {KeyMembership::Of(*call), call, is_negated ? negated : Takes::kFound};
  }
};

class KeySetFilter final : public Filter {
 public:
  KeySetFilter(const Extent& extent, const KeyTest& test, std::vector<ColumnPlace> places)
      : keys_(*test.keys), takes_(test.takes), places_(std::move(places)) {
    const TableRows& root = extent.star().rows(extent.root());
    for (std::size_t index = 0; index < places_.size(); ++index) {
      const auto [table, column] = places_[index];
      if (table == extent.root() && column != ScanColumn::kRowId &&
          root.TypeOf(column).physical() == Physical::kInt64) {
        bounded_.push_back(index);
      }
    }
    is_parent_key_ = std::ranges::all_of(places_, [&](ColumnPlace place) {
      return place.table == extent.root() && IsParentKey(root.table(), place.column);
    });
  }

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    if (!piece.is_block()) {
      return Verdict::kSome;
    }
    for (const std::size_t index : bounded_) {
      const BlockStatistics& statistics = piece.statistics(places_[index].column);
      if (statistics.all_null() ||
          !keys_.set->MayHaveBetween(index, statistics.min_integer(), statistics.max_integer())) {
        if (takes_ == Takes::kFound) {
          return Verdict::kNone;
        }
        return takes_ == Takes::kMissingOrNull || statistics.null_count == 0 ? Verdict::kAll
                                                                             : Verdict::kSome;
      }
    }
    const auto tested = static_cast<double>(tested_.load(std::memory_order_relaxed));
    const bool rests = keys_.need == KeySet::Need::kMost && piece.block % kBlocksPerTrial != 0 &&
                       static_cast<double>(passed_.load(std::memory_order_relaxed)) >
                           kMaxUsefulShare * tested + kMaxBlockRows;
    return rests ? Verdict::kAll : Verdict::kSome;
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    const std::size_t tested = mask.Count();
    std::vector<Column> columns;
    columns.reserve(places_.size());
    if (is_parent_key_ && frame.is_whole_block()) {
      const Piece& piece = frame.piece();
      BlockRuns& block = BlockRuns::Of(*piece.segment, piece.block);
      const ParentRuns& runs = block.runs();
      for (const ColumnPlace place : places_) {
        columns.push_back(
            ReadParentKeys(*piece.segment, piece.block, place.column, runs.parent_rows));
      }
      RowMask kept(runs.ends.size());
      Keep(columns, kept);
      block.KeepRows(kept.words(), mask.words());
    } else {
      for (const ColumnPlace place : places_) {
        columns.push_back(frame.Read(place));
      }
      Keep(columns, mask);
    }
    tested_.fetch_add(tested, std::memory_order_relaxed);
    passed_.fetch_add(mask.Count(), std::memory_order_relaxed);
  }

  [[nodiscard]] double cost() const override {
    return is_parent_key_ ? 5 : 12.0 * static_cast<double>(places_.size());
  }
  [[nodiscard]] double compact_below() const override { return is_parent_key_ ? 0.1 : 0.6; }

 private:
  void Keep(std::span<const Column> columns, RowMask& mask) const {
    if (takes_ == Takes::kFound) {
      keys_.set->Keep(columns, keys_.need, mask.words());
      return;
    }
    RowMask found = mask;
    keys_.set->Keep(columns, keys_.need, found.words());
    mask.Subtract(found.words());
    const std::span<const std::uint8_t> nulls = columns.front().nulls();
    for (std::size_t row = 0; takes_ == Takes::kMissing && row < nulls.size(); ++row) {
      mask.ClearIf(row, nulls[row] != 0);
    }
  }

  const KeyMembership keys_;
  /// Only a subquery's set, which is exact and has one column, is ever negated.
  const Takes takes_;
  const std::vector<ColumnPlace> places_;
  /// Those of `places_` whose statistics can rule a block out.
  std::vector<std::size_t> bounded_;
  bool is_parent_key_ = false;
  mutable std::atomic<std::uint64_t> tested_ = 0;
  mutable std::atomic<std::uint64_t> passed_ = 0;
};

/// A dimension's key as the root's column that refers to it. That has a value even where the
/// dimension has no row, so more rows may pass.
ColumnPlace NearestCopy(const Extent& extent, ColumnPlace place) {
  const Star& star = extent.star();
  if (place.table == extent.root()) {
    return place;
  }
  const StarTable& joined = star.table(place.table);
  const std::vector<std::size_t>& key = joined.scan.table->definition().primary_key;
  return joined.parent == extent.root() && key.size() == 1 && key[0] == place.column &&
                 star.resolver(place.table).ordinal_column() == joined.key[0]
             ? ColumnPlace{extent.root(), joined.key[0]}
             : place;
}

/// Looks the few keys up, in place of testing every code.
KeyFilter FilterOfCodes(const Axis& axis, const KeySpace& space, const Column& keys,
                        const TaskContext& context) {
  const auto set = std::make_shared<PositionSet>(axis.size(), context.memory);
  ForEachStretch(keys.size(), context, [&](std::size_t first, std::size_t end) {
    const Column part = keys.Slice(first, end - first);
    std::vector<Code> codes(part.size());
    space.Find({&part, 1}, codes);
    for (const Code code : codes) {
      if (code != 0 && code < axis.size()) {
        set->Add({&code, 1});
      }
    }
  });
  set->Seal();
  return {MakeSetFilter(axis, set),
          static_cast<double>(set->count()) / static_cast<double>(axis.size())};
}

}  // namespace

KeyFilter MakeKeyFilter(const Extent& extent, const Condition& condition) {
  const KeyTest test = condition.expression ? KeyTest::Of(*condition.expression) : KeyTest{};
  const KeyMembership* keys = test.keys;
  if (keys == nullptr) {
    return {};
  }
  const Star& star = extent.star();
  std::vector<ColumnPlace> places;
  for (const ExpressionPtr& argument : test.call->arguments) {
    if (argument->kind != ExpressionKind::kColumn) {
      return {};
    }
    const ColumnPlace place = star.place(argument->column);
    places.push_back(keys->need == KeySet::Need::kMost ? NearestCopy(extent, place) : place);
  }
  const auto is_of_root = [&](ColumnPlace place) { return place.table == extent.root(); };
  if (std::ranges::none_of(places, is_of_root) &&
      star.Branch(extent.root(), *condition.expression)) {
    return {};
  }
  const KeySpace* space = places.size() == 1 && is_of_root(places[0])
                              ? star.rows(extent.root()).KeySpaceOf(places[0].column)
                              : nullptr;
  if (const auto axis = space != nullptr ? Axis::OfCodes(extent, places[0]) : std::nullopt) {
    const std::size_t count = keys->values.size();
    if (test.takes == Takes::kFound && count > 0 && count * kCodesPerLookup < axis->size() &&
        static_cast<double>(count) < extent.estimated_rows()) {
      return FilterOfCodes(*axis, *space, keys->values, star.context());
    }
    if (axis->IsWorthFolding(extent)) {
      return {};
    }
  }
  return {std::make_unique<KeySetFilter>(extent, test, std::move(places)),
          test.takes == Takes::kFound ? kUnknownShare : 1 - kUnknownShare};
}

}  // namespace orrery::scan
