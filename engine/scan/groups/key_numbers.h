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

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  /// By number.
  [[nodiscard]] std::span<const std::uint64_t> keys() const { return keys_.span(); }

  /// Throws: kResourceExhausted.
  void Insert(std::span<const std::uint64_t> keys, std::uint32_t* numbers);

  /// Unrelated to the place of a key in the table, so it can choose partitions.
  static std::uint32_t PartitionHash(std::uint64_t key) {
    return (key ^ key >> 29) * 0xD6E8'FEB8'6659'FD93 >> 32;
  }

 private:
  struct Entry {
    std::uint64_t key;
    /// 0 in an empty entry.
    std::uint64_t number_plus_one;
  };

  [[nodiscard]] std::size_t Home(std::uint64_t key) const {
    return (key ^ key >> 32) * 0x9E37'79B9'7F4A'7C15 >> shift_;
  }
  Entry& Seek(std::uint64_t key);
  void MakeRoom(std::size_t count);

  MemoryBudget* memory_;
  BudgetedArray<Entry> entries_;
  int shift_ = 0;
  BudgetedArray<std::uint64_t> keys_;
};

}  // namespace orrery::scan
