#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/scan/rows/piece.h"
#include "engine/scan/rows/scattered_column.h"
#include "storage/table/table.h"

namespace orrery::scan {

using Rows = std::span<const std::uint32_t>;

/// Reads a table by row number, whether it is resident or on disk. On disk the rows of all
/// segments are numbered on from 1. Row 0 stands for "no match", and reads as NULL.
///
/// Thread safety: safe.
class TableRows {
 public:
  explicit TableRows(const Table& table);

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] bool is_resident() const { return table_.definition().is_resident(); }
  /// Above the number of every row, and of every ordinal that the snapshot holds.
  [[nodiscard]] std::uint64_t limit() const { return limit_; }
  /// They cover the numbers from 0 to the limit, in order. On disk the first is row 0 alone.
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }

  /// Requires: one of the table's segments.
  [[nodiscard]] std::span<const Piece> BlocksOf(const Segment& segment) const {
    return std::span(pieces_).subspan(first_pieces_.at(&segment.stored()), segment.block_count());
  }

  /// `column` is as in `ScanColumn`.
  [[nodiscard]] Type TypeOf(std::size_t column) const;
  /// Null for a column without codes.
  [[nodiscard]] const KeySpace* KeySpaceOf(std::size_t column) const;

  /// Whether every row has a code in the column. Text on disk may lack them.
  [[nodiscard]] bool IsCoded(std::size_t column) const;

  /// These take up to a block's worth of rows, in any order.
  [[nodiscard]] Column Read(std::size_t column, Rows rows) const;
  /// Requires: `IsCoded(column)`.
  void ReadCodes(std::size_t column, Rows rows, std::span<Code> codes) const;

  /// Reads rows of one block, given by their positions in it, which never descend.
  [[nodiscard]] Column Gather(const Piece& block, std::size_t column, Rows rows) const;

 private:
  struct Reader {
    std::once_flag made;
    /// Null where blocks must be decoded.
    std::unique_ptr<ScatteredColumn> scattered;
  };

  [[nodiscard]] ScatteredColumn* Scattered(std::size_t column) const;
  [[nodiscard]] Column ReadFromDisk(std::size_t column, Rows rows) const;
  [[nodiscard]] Column ReadByBlock(std::size_t column, Rows rows) const;
  /// Calls `visit(block, rows_in_it)` in stored order. Returns each row's place in that order.
  template <typename Visitor>
  std::vector<std::uint32_t> ForEachBlock(Rows rows, Visitor visit) const;

  const Table& table_;
  std::uint64_t limit_ = 1;
  std::vector<Piece> pieces_;
  absl::flat_hash_map<const Segment*, std::size_t> first_pieces_;
  /// By column, for a table on disk.
  mutable std::vector<Reader> readers_;
};

}  // namespace orrery::scan
