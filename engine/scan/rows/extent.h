#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/scan/filters/position_set.h"
#include "engine/scan/rows/frame.h"

namespace orrery::scan {

/// The part of one table that a scan has to read. Filters narrow it before any row is read.
///
/// Thread safety: the const calls are safe.
class Extent {
 public:
  using FrameVisitor = std::function<void(Frame&, RowMask&)>;

  /// Every row number of the table, 0 too; or those in `rows`, if that is not null.
  Extent(const Star& star, std::size_t root, std::shared_ptr<const PositionSet> rows);

  [[nodiscard]] const Star& star() const { return *star_; }
  [[nodiscard]] std::size_t root() const { return root_; }
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] std::uint64_t row_count() const { return row_count_; }
  /// How many rows are expected to pass the filters known so far.
  [[nodiscard]] double estimated_rows() const { return static_cast<double>(row_count_) * share_; }

  [[nodiscard]] bool Has(const Piece& piece) const;

  void DropPieces(const std::function<bool(const Piece&)>& drop);
  void ExpectShare(double share) { share_ *= share; }

  /// The only rows of a joined table that matter, or null if any may.
  [[nodiscard]] std::shared_ptr<const PositionSet> joined_rows(std::size_t table) const {
    return joined_rows_[table];
  }
  void SetJoinedRows(std::size_t table, std::shared_ptr<const PositionSet> rows) {
    joined_rows_[table] = std::move(rows);
  }

  /// Makes the piece's frame, with a mask of its rows that are in the extent and not deleted.
  void Visit(const Piece& piece, std::size_t worker, const FrameVisitor& visit) const;
  /// The same for all pieces, in parallel.
  void VisitAll(const FrameVisitor& visit) const;

 private:
  const Star* star_;
  std::size_t root_;
  std::shared_ptr<const PositionSet> rows_;
  std::vector<Piece> pieces_;
  std::uint64_t row_count_ = 0;
  double share_ = 1;
  std::vector<std::shared_ptr<const PositionSet>> joined_rows_;
};

}  // namespace orrery::scan
