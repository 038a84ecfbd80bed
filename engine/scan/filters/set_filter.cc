#include "engine/scan/filters/set_filter.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/scan/filters/stream_ranges.h"
#include "engine/scan/joins/attached_resolver.h"

namespace orrery::scan {
namespace {

/// With more than one row in so many to look up, looking up all of them is quicker.
constexpr std::size_t kRowsPerDoubt = 8;

/// Ranges that hold all of a set's positions within some reach.
struct Cover {
  NumberRanges all;
  /// Those that hold other positions too.
  NumberRanges doubtful;
};

/// None if it would take too many ranges, or leave too much in doubt.
std::optional<Cover> CoverOf(const PositionSet& set, const Reach& reach) {
  Cover cover;
  const std::uint32_t first = reach.zero && set.Contains(0) ? 0 : reach.first;
  const auto spans = set.spans();
  std::size_t in_doubt = 0;
  for (auto span = std::ranges::lower_bound(spans, first, {}, &PositionSet::Span::last);
       span != spans.end() && span->first <= reach.last; ++span) {
    if (cover.all.size() == kMaxRanges) {
      return std::nullopt;
    }
    const NumberRange range{std::max(span->first, first), std::min(span->last, reach.last)};
    const std::size_t size = std::size_t{range.high} - range.low + 1;
    const std::size_t passing = range.low <= range.high ? set.Count(range.low, size) : 0;
    if (passing > 0) {
      cover.all.push_back(range);
    }
    if (passing > 0 && passing < size) {
      cover.doubtful.push_back(range);
      in_doubt += size;
    }
  }
  return in_doubt * kRowsPerDoubt <= reach.count() ? std::optional(cover) : std::nullopt;
}

class SetFilter final : public Filter {
 public:
  SetFilter(const Axis& axis, std::shared_ptr<const PositionSet> set)
      : axis_(axis),
        set_(std::move(set)),
        everywhere_{1, static_cast<std::uint32_t>(set_->size() - 1), true},
        stored_column_(axis.stored_column()),
        is_of_parents_(axis.is_joined_by_runs()),
        cost_(EstimateCost()) {}

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    if (!axis_.Covers(piece)) {
      return Verdict::kAll;
    }
    const Reach reach = axis_.ReachOf(piece).value_or(everywhere_);
    const std::size_t passing = (reach.count() > 0 ? set_->Count(reach.first, reach.count()) : 0) +
                                (reach.zero && set_->Contains(0) ? 1 : 0);
    if (passing == 0) {
      return Verdict::kNone;
    }
    return passing == reach.count() + (reach.zero ? 1 : 0) ? Verdict::kAll : Verdict::kSome;
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    if (is_of_parents_ && frame.is_whole_block()) {
      KeepByParents(frame, *axis_.joined_table(), *set_, mask);
      return;
    }
    const std::optional<Cover> cover =
        CoverOf(*set_, axis_.ReachOf(frame.piece()).value_or(everywhere_));
    if (cover && stored_column_ && frame.is_whole_block() && TryPacked(frame, *cover, mask)) {
      return;
    }
    if (frame.is_whole_block() && TryByRuns(frame.piece(), mask)) {
      return;
    }
    const Scratch<std::uint32_t> room;
    const Rows positions = axis_.Positions(frame, room);
    if (cover && cover->doubtful.empty()) {
      KeepInRanges(positions.data(), positions.size(), cover->all, mask.words());
    } else {
      KeepInSet(positions.data(), positions.size(), set_->words(), set_->size(), mask.words());
    }
  }

  [[nodiscard]] double cost() const override { return cost_; }
  [[nodiscard]] double CostIn(const Piece& piece) const override {
    return stored_column_ && axis_.Covers(piece)
               ? cost_ - 1 + PackedTestCost(piece, *stored_column_)
               : cost_;
  }
  [[nodiscard]] double compact_below() const override {
    if (is_of_parents_) {
      return 0.1;
    }
    // Where hardly any row fails, the query has mostly joined the table to read its rows later.
    if (cost_ <= 2 && axis_.joined_table() && set_->count() > set_->size() / 16 * 15) {
      return 0.2;
    }
    return cost_ <= 2 ? cost_ / 64 : std::min(0.9, cost_ / 14);
  }

 private:
  [[nodiscard]] double EstimateCost() const {
    if (is_of_parents_) {
      return 3;
    }
    if ((axis_.joined_table() && !stored_column_) || axis_.is_numbering()) {
      return 30;
    }
    if (const std::optional<Cover> cover = CoverOf(*set_, everywhere_)) {
      return stored_column_ && cover->doubtful.empty() && cover->all.size() <= 2 ? 1 : 2;
    }
    return set_->size() <= 256 ? 2 : 5;
  }

  /// If it gives false, it has cleared only the bits of rows that fail.
  bool TryPacked(const Frame& frame, const Cover& cover, RowMask& mask) const {
    const ColumnBlock block = frame.piece().Read(*stored_column_);
    if (block.is_translated()) {
      return cover.all.size() == 1 && cover.doubtful.empty() &&
             block.TryKeepCodesBetween(cover.all[0].low, cover.all[0].high, mask.words());
    }
    // A NULL's place holds one of the block's values.
    if ((block.null_bits() != nullptr && set_->Contains(0)) ||
        !TryKeepInRanges(block.integers(), StoredRanges(cover.all), mask)) {
      return false;
    }
    mask.Subtract(block.null_bits());
    if (cover.doubtful.empty()) {
      return true;
    }
    RowMask doubtful = mask;
    return (cover.doubtful.size() == cover.all.size() ||
            TryKeepInRanges(block.integers(), StoredRanges(cover.doubtful), doubtful)) &&
           TrySettle(frame, doubtful, mask);
  }

  /// Looks up a code that repeats only once.
  bool TryByRuns(const Piece& piece, RowMask& mask) const {
    const std::optional<std::size_t> column = axis_.coded_column();
    if (!column || !piece.segment->IsInFile(piece.block, *column)) {
      return false;
    }
    const ColumnBlock block = piece.Read(*column);
    const std::optional<IntegerStream> runs =
        block.is_coded() && !block.is_translated() ? block.integers().RunValues() : std::nullopt;
    if (!runs) {
      return false;
    }
    const Scratch<Code> codes;
    runs->DecodeOffsets(runs->step(), runs->base(), codes.data());
    RowMask kept(runs->size());
    KeepInSet(codes.data(), runs->size(), set_->words(), set_->size(), kept.words());
    block.integers().KeepRuns(kept.words(), mask.words());
    return true;
  }

  [[nodiscard]] ValueRanges StoredRanges(const NumberRanges& positions) const {
    ValueRanges values;
    for (const NumberRange range : positions) {
      if (const auto stored = axis_.StoredValues(range.low, range.high)) {
        values.push_back({stored->first, stored->second});
      }
    }
    return values;
  }

  /// Looks up the doubtful rows alone, unless they are many.
  bool TrySettle(const Frame& frame, const RowMask& doubtful, RowMask& mask) const {
    const std::size_t count = doubtful.Count();
    if (count == 0 || count * kRowsPerDoubt > 2 * frame.size()) {
      return count == 0;
    }
    Frame few(frame.star(), frame.root(), frame.piece(), frame.worker());
    few.Keep(doubtful, count);
    const Scratch<std::uint32_t> room;
    const Rows positions = axis_.Positions(few, room);
    const Rows rows = few.selection();
    for (std::size_t index = 0; index < count; ++index) {
      mask.ClearIf(rows[index], !set_->Contains(positions[index]));
    }
    return true;
  }

  Axis axis_;
  std::shared_ptr<const PositionSet> set_;
  Reach everywhere_;
  std::optional<std::size_t> stored_column_;
  bool is_of_parents_;
  double cost_;
};

}  // namespace

FilterPtr MakeSetFilter(const Axis& axis, std::shared_ptr<const PositionSet> set) {
  return std::make_unique<SetFilter>(axis, std::move(set));
}

}  // namespace orrery::scan
