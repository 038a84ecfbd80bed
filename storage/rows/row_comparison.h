#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "proto/types/column.h"
#include "proto/types/ordering.h"

namespace orrery {

/// Compares rows of one list of value columns with rows of another, NULLs last. The columns outlive
/// it, and the two lists have the same physical types.
class RowComparison {
 public:
  RowComparison(std::span<const Column> left, std::span<const Column> right);

  /// Negative, zero or positive.
  int operator()(std::size_t left_row, std::size_t right_row) const {
    if (left_integers_ != nullptr) {
      const int order = Compare(left_integers_[left_row], right_integers_[right_row]);
      if (order != 0 || left_.size() == 1) {
        return order;
      }
    }
    return CompareAll(left_row, right_row);
  }

  /// The first left row from `first` to `end` that is not below, or is above, `right_row`.
  [[nodiscard]] std::size_t LowerBound(std::size_t first, std::size_t end,
                                       std::size_t right_row) const;
  [[nodiscard]] std::size_t UpperBound(std::size_t first, std::size_t end,
                                       std::size_t right_row) const;

 private:
  [[nodiscard]] int CompareAll(std::size_t left_row, std::size_t right_row) const;

  std::span<const Column> left_;
  std::span<const Column> right_;
  /// Set if the first columns are integers without NULLs.
  const std::int64_t* left_integers_ = nullptr;
  const std::int64_t* right_integers_ = nullptr;
};

/// Held in 64-bit integers, and without NULLs.
[[nodiscard]] bool IsPlainIntegers(const Column& column);
[[nodiscard]] bool IsSorted(std::span<const Column> key);

[[nodiscard]] std::vector<Column> TakeKeys(std::span<const Column> key,
                                           std::span<const std::uint32_t> rows);
/// A copy of one row that keeps nothing else alive.
[[nodiscard]] std::vector<Column> CopyKey(std::span<const Column> key, std::uint32_t row);

}  // namespace orrery
