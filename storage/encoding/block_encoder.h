#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "proto/types/column.h"

namespace orrery {

inline constexpr std::size_t kMaxBlockRows = 16384;

/// The NULL bits of a block whose rows are all NULL.
inline constexpr auto kAllNullBits = [] {
  std::array<std::uint64_t, kMaxBlockRows / 64> bits{};
  bits.fill(~std::uint64_t{0});
  return bits;
}();

enum class Effort {
  kSmallest,
  kSearchable,  ///< Spends some room on finding and reading single rows, for a table's own columns.
  kQuick,       ///< Leaves text uncompressed, for blocks that are soon rewritten.
  kSparse,  ///< Also takes short runs, for blocks whose size must follow their rows with a value.
};

/// Append one block, in its smallest encoding, to `bytes`. Its length is a multiple of 8.
/// Requires: from 1 to `kMaxBlockRows` rows.
void EncodeValues(const Column& values, std::string& bytes, Effort effort = Effort::kSmallest);
void EncodeCodes(std::span<const std::uint32_t> codes, std::string& bytes,
                 Effort effort = Effort::kSmallest);
/// The same for codes that are held in 64 bits.
void EncodeWideCodes(std::span<const std::int64_t> codes, std::string& bytes,
                     Effort effort = Effort::kSmallest);

}  // namespace orrery
