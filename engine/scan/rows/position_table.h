#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "engine/scan/rows/table_rows.h"
#include "runtime/budgeted_array.h"

namespace orrery::scan {

/// A number for each position of an axis, zero at first. Its cells are as narrow as the numbers
/// allow, so that more of them stay in the cache.
///
/// Thread safety: safe, except that a position may not be set while another call uses it.
class PositionTable {
 public:
  /// Every number is below `radix`.
  PositionTable(std::size_t size, std::uint64_t radix, MemoryBudget& memory,
                std::string_view purpose);

  /// No other table has had it.
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::uint64_t radix() const { return radix_; }

  void Fill(std::uint32_t number);
  void Set(Rows positions, const std::uint32_t* numbers);
  /// `numbers` may be the positions themselves.
  void Get(Rows positions, std::uint32_t* numbers) const;

 private:
  std::uint64_t id_;
  std::size_t size_;
  std::uint64_t radix_;
  BudgetedArray<std::uint8_t> bytes_;
};

}  // namespace orrery::scan
