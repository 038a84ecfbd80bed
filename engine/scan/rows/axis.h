#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/scan/rows/extent.h"
#include "engine/scan/rows/position_table.h"

namespace orrery::scan {

/// Positions that are computed from several columns or tables.
class Numbering {
 public:
  virtual ~Numbering() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  virtual void Number(Frame& frame, std::uint32_t* positions) const = 0;
  /// What the positions stand for. Expressions name these columns by their places.
  [[nodiscard]] virtual std::vector<Column> Values(Rows positions) const = 0;
};

/// What a row costs if an expression is not folded.
enum class RowCost { kOneRead, kEvaluation };

/// Gives each row of an extent a small number, its position, that decides some expressions: the
/// row of a joined table, a dictionary code, or a place in a column's range, where 0 is NULL; or a
/// `Numbering`. To fold an expression is to compute it once for each position instead of for each
/// row.
///
/// Thread safety: safe.
class Axis {
 public:
  static Axis OfTable(const Extent& extent, std::size_t table);
  /// For expressions that read only `column` of the extent's table. None if the column has neither
  /// codes nor a small enough range.
  static std::optional<Axis> OfColumn(const Extent& extent, std::size_t column,
                                      std::span<const ExpressionPtr> expressions);
  /// For a column of a joined table. None unless all its rows have codes.
  static std::optional<Axis> OfCodes(const Extent& extent, ColumnPlace place);
  static Axis OfNumbering(const Extent& extent, std::shared_ptr<const Numbering> numbering);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::optional<std::size_t> joined_table() const;
  /// Whether the positions are the parents of the extent's rows. See `IsJoinedByRuns`.
  [[nodiscard]] bool is_joined_by_runs() const;
  [[nodiscard]] bool is_numbering() const { return kind_ == Kind::kNumbering; }
  /// False for a block of text that was stored without codes.
  [[nodiscard]] bool Covers(const Piece& piece) const;
  /// Whether folding costs less than computing an expression for each of the extent's rows.
  [[nodiscard]] bool IsWorthFolding(const Extent& extent,
                                    RowCost cost = RowCost::kEvaluation) const;

  [[nodiscard]] std::optional<Reach> ReachOf(const Piece& piece) const;
  /// The result lies in `room` or in the frame.
  [[nodiscard]] Rows Positions(Frame& frame, const Scratch<std::uint32_t>& room) const;
  /// Writes the table's number for each row's position.
  void LookUp(Frame& frame, const PositionTable& table, std::uint32_t* numbers) const;
  /// The column whose codes are the positions, if there is one.
  [[nodiscard]] std::optional<std::size_t> coded_column() const;
  /// That column, or the one whose range the positions divide.
  [[nodiscard]] std::optional<std::size_t> stored_column() const;
  /// The least and greatest number that it stores for the positions from `first` to `last`, NULLs
  /// without a code aside.
  [[nodiscard]] std::optional<std::pair<std::int64_t, std::int64_t>> StoredValues(
      std::uint32_t first, std::uint32_t last) const;

  /// The rows of the joined table that `extent` can reach and has not ruled out.
  [[nodiscard]] Extent JoinedExtent(const Extent& extent) const;

  /// Takes up to a block's worth of positions.
  [[nodiscard]] Batch Read(const Layout& layout, Rows positions) const;
  /// Cuts all positions into parts, and visits them in parallel.
  void ForEachPart(const std::function<void(Rows)>& visit) const;

 private:
  enum class Kind { kTable, kCodes, kRange, kNumbering };

  Axis(const Extent& extent, Kind kind, ColumnPlace place);

  [[nodiscard]] std::uint32_t PositionOf(std::int64_t value) const;
  void RangePositions(Frame& frame, std::uint32_t* positions) const;
  [[nodiscard]] Column Values(Rows positions) const;

  const Star* star_;
  Kind kind_;
  ColumnPlace place_;
  /// Whether the extent's own blocks tell about the positions.
  bool is_direct_;
  std::size_t size_ = 1;
  std::shared_ptr<const Numbering> numbering_;
  /// A joined table: the rows that the extent can reach.
  Reach reach_;
  /// A range: position `p` stands for `width_` values from `origin_ + (p - 1) * width_` on.
  std::int64_t origin_ = 0;
  std::int64_t width_ = 1;
};

/// Runs `fold`, and tells whether it ended. It may fail on a value that no surviving row has, or
/// for lack of memory; the caller then computes row by row, and meets only the true failures.
bool TryFold(const std::function<void()>& fold);

}  // namespace orrery::scan
