#pragma once

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/expression/evaluator.h"
#include "engine/scan/rows/row_mask.h"
#include "engine/scan/rows/scratch.h"
#include "engine/scan/rows/star.h"

namespace orrery::scan {

/// 0, 1, 2, and so on, for up to a block.
[[nodiscard]] Rows FirstRows(std::size_t count);

/// An expression with the columns that it needs from a frame.
struct FrameExpression {
  explicit FrameExpression(const ExpressionPtr& expression)
      : layout(ColumnsOf(*expression)), evaluator(expression, layout) {}

  Layout layout;
  Evaluator evaluator;
};

/// Up to a block's worth of rows of one table, its root. Columns are read, and joins followed,
/// only when asked for and only for the rows that are left.
///
/// Thread safety: one thread, the one that made it.
class Frame {
 public:
  Frame(const Star& star, std::size_t root, const Piece& piece, std::size_t worker);
  /// Only the rows of the block that `selection` names, ascending.
  Frame(const Star& star, std::size_t root, const Piece& block, std::size_t worker, Rows selection);
  Frame(const Star& star, std::size_t root, Rows rows);
  /// The same rows, each with a tag that stays with it through `Keep`.
  Frame(const Frame& source, Rows tags);

  [[nodiscard]] const Star& star() const { return star_; }
  [[nodiscard]] std::size_t root() const { return root_; }
  [[nodiscard]] const Piece& piece() const { return piece_; }
  /// Meaningful only in a block.
  [[nodiscard]] std::size_t worker() const { return worker_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool is_whole_block() const {
    return piece_.is_block() && size_ == piece_.row_count;
  }
  /// Whether so many rows of a block are left that picking them would touch most of a stream's
  /// memory. It is then quicker to read all of it in order.
  [[nodiscard]] bool is_dense() const {
    return is_whole_block() || (has_bits_ && size_ * kRowsPerBit >= piece_.row_count);
  }
  /// The positions of the rows in their block.
  [[nodiscard]] Rows selection() const;
  [[nodiscard]] Rows tags() const { return tags_.first(size_); }

  /// Drops the rows without a bit. `count` is the number of bits.
  void Keep(const RowMask& mask, std::size_t count);

  /// For each row, the number of the row that it joins in `table`.
  [[nodiscard]] Rows RowsOf(std::size_t table);
  /// Whether that has been found already.
  [[nodiscard]] bool KnowsRowsOf(std::size_t table) const { return rows_[table].in_use(); }

  [[nodiscard]] Column Read(ColumnPlace place);
  [[nodiscard]] Batch Read(const Layout& layout);
  void ReadCodes(ColumnPlace place, std::span<Code> codes);
  /// Reads a stream of the block, leaving NULLs aside.
  void ReadIntegers(const IntegerStream& stream, std::int64_t* values) const;
  void ReadOffsets(const IntegerStream& stream, std::uint32_t scale, std::uint32_t shift,
                   std::uint32_t* out) const;
  /// Given a bit for each row of the block, clears the rows in `mask` that lack theirs. Tells
  /// whether any is left.
  [[nodiscard]] bool KeepMarked(const std::uint64_t* bits, RowMask& mask) const;

  [[nodiscard]] Column Evaluate(const FrameExpression& expression) {
    return expression.evaluator.Evaluate(Read(expression.layout));
  }

 private:
  static constexpr std::size_t kRowsPerBit = 48;

  void ApplyJoinCondition(std::size_t table, std::span<std::uint32_t> rows) const;

  const Star& star_;
  std::size_t root_;
  Piece piece_;
  std::size_t worker_ = 0;
  std::size_t size_;
  /// Which rows of a block are left, unless all are: as bits while they are many, and as a list
  /// once that has been asked for. One of the two is always there.
  bool has_bits_ = false;
  Scratch<std::uint64_t> bits_;
  Scratch<std::uint32_t> selection_;
  Scratch<std::uint32_t> tags_;
  /// By table. In use once it is known.
  absl::InlinedVector<Scratch<std::uint32_t>, 8> rows_;
};

}  // namespace orrery::scan
