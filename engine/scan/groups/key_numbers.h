#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/budgeted_array.h"

namespace orrery::scan {

inline constexpr std::string_view kGroupingPurpose = "GROUP BY";

/// Numbers packed keys from 0, in order of arrival.
///
/// Thread safety: one thread at a time.
class KeyNumbers {
 public:
  explicit KeyNumbers(MemoryBudget& memory);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// By number.
  [[nodiscard]] std::span<const std::uint64_t> keys() const { return {keys_.data(), size_}; }

  /// Makes room for `count` keys in all. This and `Insert` throw kResourceExhausted.
  void MakeRoom(std::size_t count);
  void Insert(std::span<const std::uint64_t> keys, std::uint32_t* numbers);

  /// Unrelated to the place of a key in the table, so it can choose partitions.
  static std::uint32_t PartitionHash(std::uint64_t key) {
    return (key ^ key >> 29) * 0xD6E8'FEB8'6659'FD93 >> 32;
  }

 private:
  /// Requires: there is room for them all to be new.
  void InsertFirst(std::size_t count, std::span<const std::uint64_t> keys, std::uint32_t* numbers);

  MemoryBudget* memory_;
  /// A key's number plus one, or 0.
  BudgetedArray<std::uint32_t> slots_;
  int shift_ = 0;
  std::size_t size_ = 0;
  /// Has room for more.
  BudgetedArray<std::uint64_t> keys_;
};

}  // namespace orrery::scan
