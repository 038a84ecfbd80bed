#include "engine/scan/filters/clue_filters.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/functions/like.h"
#include "storage/encoding/text_clue.h"
#include "storage/encoding/value_filter.h"

namespace orrery::scan {
namespace {

/// One of more values would pass nearly every block's filter by chance.
constexpr std::size_t kMaxLookupValues = 32;
/// Integers that lie closer take too little room to pay for a filter.
constexpr Int128 kMinFilteredRange = Int128{1} << 32;
/// With fewer rows left than one in this many, decoding them beats searching all.
constexpr std::size_t kFewRowsRatio = 8;

/// The column of the extent's own table on disk, if that is all that `expression` is.
std::optional<std::size_t> StoredColumn(const Extent& extent, const Expression& expression) {
  if (expression.kind != ExpressionKind::kColumn) {
    return std::nullopt;
  }
  const ColumnPlace place = extent.star().place(expression.column);
  const bool is_stored = place.table == extent.root() && place.column != ScanColumn::kRowId &&
                         !extent.star().rows(place.table).is_resident();
  return is_stored ? std::optional(place.column) : std::nullopt;
}

bool HoldsPlainValues(const Piece& piece, std::size_t column) {
  return piece.is_block() && piece.statistics(column).max_code == 0 &&
         !piece.statistics(column).all_null() && piece.segment->IsInFile(piece.block, column);
}

std::optional<std::string> ComparedText(const Expression& condition, CompareOp op) {
  if (condition.kind != ExpressionKind::kCompare || condition.compare != op) {
    return std::nullopt;
  }
  const Expression& other = *condition.arguments[1];
  if (other.kind != ExpressionKind::kConstant || !other.type.is_string() ||
      other.constant.is_null()) {
    return std::nullopt;
  }
  return std::string(other.constant.As<std::string_view>());
}

class LookupFilter final : public Filter {
 public:
  LookupFilter(std::size_t column, Column values) : column_(column), values_(std::move(values)) {}

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    return HoldsPlainValues(piece, column_) ? Verdict::kSome : Verdict::kAll;
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    if (frame.piece().Read(column_).CountPossible(values_) == 0) {
      mask.ClearAll();
    }
  }

  [[nodiscard]] double cost() const override { return 0.02; }
  [[nodiscard]] double compact_below() const override { return 0; }

 private:
  std::size_t column_;
  Column values_;
};

class TextClueFilter final : public Filter {
 public:
  /// What becomes of a text that does not fit the clue.
  enum class Misfits { kFail, kPass };

  TextClueFilter(std::size_t column, TextClue clue, Misfits misfits, FilterPtr exact)
      : column_(column), clue_(std::move(clue)), misfits_(misfits), exact_(std::move(exact)) {}

  [[nodiscard]] Verdict Judge(const Piece& piece) const override { return exact_->Judge(piece); }

  void Apply(Frame& frame, RowMask& mask) const override {
    const Piece& piece = frame.piece();
    if (!HoldsPlainValues(piece, column_) || frame.size() * kFewRowsRatio < piece.row_count) {
      return exact_->Apply(frame, mask);
    }
    const ColumnBlock block = piece.Read(column_);
    RowMask possible(piece.row_count);
    if (!block.TryKeepPossible(clue_, possible.words())) {
      return exact_->Apply(frame, mask);
    }
    const Rows rows = frame.selection();
    RowMask doubtful = frame.is_whole_block() ? possible : RowMask(rows.size());
    if (!frame.is_whole_block()) {
      KeepInSet(rows.data(), rows.size(), possible.words(), piece.row_count, doubtful.words());
    }
    if (misfits_ == Misfits::kFail) {
      std::copy_n(doubtful.words(), mask.word_count(), mask.words());
    } else if (const std::uint64_t* nulls = block.null_bits()) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        mask.ClearIf(row, (nulls[rows[row] / 64] >> (rows[row] % 64) & 1) != 0);
      }
    }
    Decide(frame, doubtful, mask);
  }

  [[nodiscard]] double cost() const override { return exact_->cost() / 4; }
  /// `Apply` counts on every row being wanted.
  [[nodiscard]] double compact_below() const override { return 1; }

 private:
  void Decide(const Frame& frame, const RowMask& doubtful, RowMask& mask) const {
    const std::size_t count = doubtful.Count();
    if (count == 0) {
      return;
    }
    Frame few(frame, {});
    few.Keep(doubtful, count);
    RowMask passing(count);
    exact_->Apply(few, passing);
    for (std::size_t word = 0, index = 0; word < doubtful.word_count(); ++word) {
      for (std::uint64_t bits = doubtful.words()[word]; bits != 0; bits &= bits - 1, ++index) {
        mask.ClearIf(word * 64 + std::countr_zero(bits),
                     (passing.words()[index / 64] >> (index % 64) & 1) == 0);
      }
    }
  }

  std::size_t column_;
  TextClue clue_;
  Misfits misfits_;
  FilterPtr exact_;
};

}  // namespace

std::optional<Column> ValuesNamedBy(const Expression& condition) {
  const auto& sides = condition.arguments;
  const bool is_list = condition.kind == ExpressionKind::kInList;
  const bool is_equality = condition.kind == ExpressionKind::kCompare &&
                           condition.compare == CompareOp::kEqual &&
                           sides[1]->kind == ExpressionKind::kConstant;
  if ((!is_list && !is_equality) || sides[0]->kind != ExpressionKind::kColumn) {
    return std::nullopt;
  }
  Column values(sides[0]->type);
  for (const Value& value :
       is_list ? std::span(condition.list) : std::span(&sides[1]->constant, 1)) {
    values.AppendValue(value);
  }
  return values;
}

FilterPtr MakeLookupFilter(const Extent& extent, const Expression& condition) {
  if (condition.arguments.empty() || condition.list.size() > kMaxLookupValues ||
      !MayHaveValueFilter(condition.arguments[0]->type)) {
    return nullptr;
  }
  const std::optional<std::size_t> column = StoredColumn(extent, *condition.arguments[0]);
  std::optional<Column> values = column ? ValuesNamedBy(condition) : std::nullopt;
  const auto may_have_filter = [&](const Piece& piece) {
    return HoldsPlainValues(piece, *column) &&
           (values->type().physical() != Physical::kInt64 ||
            Int128{piece.statistics(*column).max_integer()} >=
                piece.statistics(*column).min_integer() + kMinFilteredRange);
  };
  if (!values || std::ranges::none_of(extent.pieces(), may_have_filter)) {
    return nullptr;
  }
  return std::make_unique<LookupFilter>(*column, std::move(*values));
}

FilterPtr WithTextClue(const Extent& extent, const Expression& condition, FilterPtr exact) {
  bool is_negated = condition.kind == ExpressionKind::kNot;
  const Expression& test = is_negated ? *condition.arguments[0] : condition;
  std::optional<TextClue> clue = ClueOfLike(test);
  for (const CompareOp op : {CompareOp::kEqual, CompareOp::kNotEqual}) {
    if (const std::optional<std::string> text = ComparedText(test, op)) {
      clue = TextClue{.prefix = *text, .suffix = *text};
      is_negated = is_negated != (op == CompareOp::kNotEqual);
    }
  }
  if (!clue || (clue->prefix.empty() && clue->inner.empty() && clue->suffix.empty())) {
    return exact;
  }
  const std::optional<std::size_t> column = StoredColumn(extent, *test.arguments[0]);
  if (!column) {
    return exact;
  }
  using Misfits = TextClueFilter::Misfits;
  return std::make_unique<TextClueFilter>(
      *column, std::move(*clue), is_negated ? Misfits::kPass : Misfits::kFail, std::move(exact));
}

}  // namespace orrery::scan
