#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "storage/encoding/block_statistics.h"
#include "storage/encoding/column_block.h"

namespace orrery {

/// The rows of an attached block, in runs that share a parent row.
struct ParentRuns {
  /// For each run, the row in the parent's block. These ascend strictly.
  std::vector<std::uint32_t> parent_rows;
  /// For each run, the attached row after its last. No run is empty.
  std::vector<std::uint32_t> ends;
};

/// One sorted run of a table on disk, as one snapshot sees it. Columns are numbered as in that
/// snapshot's definition; one that was added later reads as its default.
///
/// Thread safety: safe.
class Segment {
 public:
  virtual ~Segment() = default;

  /// Itself, unless it is a view of another with more columns.
  [[nodiscard]] virtual const Segment& stored() const { return *this; }

  [[nodiscard]] virtual std::size_t block_count() const = 0;
  /// Deleted rows count too, here and in the statistics.
  [[nodiscard]] virtual std::size_t row_count(std::size_t block) const = 0;
  /// A bit for each row of the block, set if it is deleted. Null if none is.
  [[nodiscard]] virtual const std::uint64_t* deleted_bits(std::size_t block) const = 0;

  /// Reads no block, and is cheap enough to call for every block of every query.
  [[nodiscard]] virtual const BlockStatistics& statistics(std::size_t block,
                                                          std::size_t column) const = 0;

  /// Otherwise `Read` has to make the block, as for a column that was added later.
  [[nodiscard]] virtual bool IsInFile(std::size_t block, std::size_t column) const = 0;
  /// A view of the mapped file, valid while the segment lives. An ordinal column is always coded,
  /// and a text block may be. Throws: kDataLoss, naming the table, column and block.
  [[nodiscard]] virtual ColumnBlock Read(std::size_t block, std::size_t column) const = 0;
  /// For a block without codes. It spares one that is not in the file from being encoded only to be
  /// decoded.
  [[nodiscard]] virtual Column ReadValues(std::size_t block, std::size_t column) const = 0;

  /// Null unless the table is attached. Otherwise one of the stored segments of the parent table in
  /// the same snapshot. A row that is not deleted always has a parent row that is not deleted: an
  /// upsert of the parent moves its detail. One parent row's detail may span blocks and segments.
  [[nodiscard]] virtual const Segment* parent() const = 0;
  /// The one block of `parent()` that holds the block's parents. It never falls as `block` rises.
  [[nodiscard]] virtual std::size_t parent_block(std::size_t block) const = 0;
  /// Much cheaper than reading the parent key, which `Read` rebuilds from the parent.
  virtual void ReadParentRuns(std::size_t block, ParentRuns& runs) const = 0;
};

}  // namespace orrery
