#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/scan/rows/piece.h"

namespace orrery::scan {

/// A divisor of every value's distance from `least`, from the headers of the blocks.
/// Requires: a column of 64-bit integers without codes, with no value below `least`.
[[nodiscard]] std::uint64_t CommonStep(std::span<const Piece> pieces, std::size_t column,
                                       std::int64_t least);

}  // namespace orrery::scan
