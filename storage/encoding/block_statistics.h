#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "proto/types/column.h"

namespace orrery {

/// Bounds on one block of one column. Files hold it as it lies in memory.
struct BlockStatistics {
  /// An integer or a double as it lies in memory, or up to 15 bytes of text and then its length,
  /// where 16 means that the text was cut.
  using Bound = std::array<char, 16>;

  Bound min{};
  Bound max{};
  std::uint32_t row_count = 0;
  std::uint32_t null_count = 0;
  /// Over the codes that are not 0. Both are 0 in a block without codes.
  std::uint32_t min_code = 0;
  std::uint32_t max_code = 0;

  /// `codes` is empty for a plain block.
  static BlockStatistics Of(const Column& values, std::span<const std::uint32_t> codes = {});
  /// For a hidden column, which has no values.
  static BlockStatistics OfCodes(std::span<const std::uint32_t> codes);

  bool operator==(const BlockStatistics&) const = default;

  [[nodiscard]] bool all_null() const { return null_count == row_count; }

  /// No value is below the one or above the other. For long text neither need be a value of the
  /// block, nor valid UTF-8. Requires: not `all_null()`.
  [[nodiscard]] Value Min(Type type) const;
  [[nodiscard]] Value Max(Type type) const;
  /// For a type held in 128-bit integers.
  [[nodiscard]] bool fits_64_bits() const {
    return std::bit_cast<Int128>(min) == min_integer() &&
           std::bit_cast<Int128>(max) == max_integer();
  }
  /// The bounds of a type that is held in 64-bit integers, or fits them here.
  [[nodiscard]] std::int64_t min_integer() const { return IntegerOf(min); }
  [[nodiscard]] std::int64_t max_integer() const { return IntegerOf(max); }
  void SetIntegerBounds(std::int64_t least, std::int64_t greatest);

 private:
  static std::int64_t IntegerOf(const Bound& bound) {
    return std::bit_cast<std::array<std::int64_t, 2>>(bound)[0];
  }
};

static_assert(sizeof(BlockStatistics) == 48);

}  // namespace orrery
