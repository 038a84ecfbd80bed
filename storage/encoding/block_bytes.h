#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "proto/types/error.h"

namespace orrery {

/// Every part of a block is padded to a multiple of 8 bytes.
constexpr std::size_t PaddedBytes(std::size_t bytes) { return (bytes + 7) / 8 * 8; }

template <typename T>
void AppendPart(const T* items, std::size_t count, std::string& bytes) {
  const std::size_t size = count * sizeof(T);
  bytes.append(reinterpret_cast<const char*>(items), size);
  bytes.append(PaddedBytes(size) - size, '\0');
}

inline void CheckBlock(bool well_formed) {
  if (!well_formed) [[unlikely]] {
    Fail(ErrorCode::kDataLoss, "A stored block is malformed.");
  }
}

template <typename T>
const T* TakePart(std::string_view& bytes, std::size_t count) {
  CheckBlock(count <= bytes.size() && PaddedBytes(count * sizeof(T)) <= bytes.size());
  const auto* items = reinterpret_cast<const T*>(bytes.data());
  bytes.remove_prefix(PaddedBytes(count * sizeof(T)));
  return items;
}

struct BlockHeader {
  static constexpr std::uint16_t kHasNulls = 1;
  static constexpr std::uint16_t kHasFilter = 2;

  std::uint8_t form = 0;
  std::uint8_t decimal_places = 0;
  std::uint16_t flags = 0;
  std::uint32_t row_count = 0;
};

struct StreamHeader {
  std::uint8_t layout = 0;
  std::uint8_t width = 0;
  std::uint16_t is_narrow = 0;
  std::uint32_t run_count = 0;
  std::int64_t base = 0;
  std::uint64_t step = 1;
};

inline constexpr int kMaxDecimalPlaces = 9;

inline double DecimalDivisor(int places) {
  double divisor = 1;
  while (places-- > 0) {
    divisor *= 10;
  }
  return divisor;
}

}  // namespace orrery
