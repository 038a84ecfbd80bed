#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "proto/types/column.h"

namespace orrery {

inline constexpr std::size_t kMaxBlockRows = 16384;

enum class Effort {
  kSmallest,
  kQuick,  ///< Leaves text uncompressed, for blocks that are soon rewritten.
};

/// Append one block, in its smallest encoding, to `bytes`. Its length is a multiple of 8.
/// Requires: from 1 to `kMaxBlockRows` rows.
void EncodeValues(const Column& values, std::string& bytes, Effort effort = Effort::kSmallest);
void EncodeCodes(std::span<const std::uint32_t> codes, std::string& bytes);

}  // namespace orrery
