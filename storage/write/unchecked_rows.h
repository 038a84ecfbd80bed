#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "proto/types/batch.h"
#include "storage/table/table.h"

namespace orrery {

class StoredTable;

/// The rows of a table that may break a constraint which all its other rows are known to keep.
///
/// Thread safety: safe.
class UncheckedRows {
 public:
  /// All of them.
  explicit UncheckedRows(std::shared_ptr<const StoredTable> table);
  /// Those that were written since `earlier`, which has the same columns, and the versions that
  /// have taken over the time of a deleted one.
  UncheckedRows(std::shared_ptr<const StoredTable> table, const StoredTable& earlier);

  [[nodiscard]] const Table& table() const;
  [[nodiscard]] std::uint64_t row_count() const { return row_count_; }

  /// They are read in pieces of up to a block, which may be empty.
  [[nodiscard]] std::size_t piece_count() const;
  [[nodiscard]] Batch Read(std::size_t piece, std::span<const std::size_t> columns) const;

 private:
  struct Block {
    std::size_t segment = 0;
    std::size_t number = 0;
  };

  void AddSegment(std::size_t segment);

  std::shared_ptr<const StoredTable> table_;
  std::vector<Block> blocks_;
  /// Of a resident table.
  std::vector<std::uint32_t> rows_;
  std::uint64_t row_count_ = 0;
};

}  // namespace orrery
