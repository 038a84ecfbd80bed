#include "engine/scan/rows/common_step.h"

#include <algorithm>
#include <numeric>

namespace orrery::scan {

std::uint64_t CommonStep(std::span<const Piece> pieces, std::size_t column, std::int64_t least) {
  std::uint64_t step = 0;
  for (const Piece& piece : pieces) {
    if (step == 1 || !piece.is_block() || piece.statistics(column).all_null()) {
      continue;
    }
    const BlockStatistics& statistics = piece.statistics(column);
    step = std::gcd(step, static_cast<std::uint64_t>(statistics.min_integer()) - least);
    if (statistics.min_integer() < statistics.max_integer()) {
      step = std::gcd(step, piece.Read(column).integers().step());
    }
  }
  return std::max<std::uint64_t>(step, 1);
}

}  // namespace orrery::scan
