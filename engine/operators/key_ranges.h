#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "proto/types/batch.h"
#include "storage/table/table.h"

namespace orrery {

/// Cuts two tables that are sorted by one key into ranges of it, each of a few blocks. Equal keys
/// are in one range, and NULL has the last to itself. Reads only the statistics of the blocks.
class KeyRanges {
 public:
  struct SortedTable {
    const Table* table = nullptr;
    std::size_t column = 0;
  };
  struct BlockPlace {
    std::uint32_t segment = 0;
    std::uint32_t block = 0;
  };

  explicit KeyRanges(std::array<SortedTable, 2> tables);

  [[nodiscard]] std::size_t size() const { return splitters_.size() + 2; }
  [[nodiscard]] bool IsOfNulls(std::size_t range) const { return range + 1 == size(); }
  /// Those of one table that may have keys in the range.
  [[nodiscard]] std::span<const BlockPlace> Blocks(std::size_t table, std::size_t range) const {
    return blocks_[table][range];
  }
  /// The rows that are in the range. Requires: they are sorted by the column at `key`.
  [[nodiscard]] Batch RowsIn(std::size_t range, const Batch& rows, std::size_t key) const;

 private:
  void ChooseSplitters(std::span<const SortedTable> tables);
  [[nodiscard]] std::size_t RangeOf(const Value& key) const;

  /// The first key of every range but the first and the last.
  std::vector<Value> splitters_;
  std::array<std::vector<std::vector<BlockPlace>>, 2> blocks_;
};

}  // namespace orrery
