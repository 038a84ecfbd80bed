#pragma once

#include <cmath>
#include <cstdint>

#include "proto/types/decimal.h"

namespace orrery {

/// The mean of `count` exact numbers whose stored integers add up to `sum`. Every path to an
/// average ends here, so that all round alike.
[[nodiscard]] inline double MeanOfExactSum(long double sum, std::int64_t count, int scale) {
  // A 64-bit significand leaves one visible rounding.
  const long double divisor = static_cast<long double>(kPowersOfTen[scale]) * count;
  constexpr long double kExactBound = 0x1p53L;
  return std::abs(sum) < kExactBound && divisor < kExactBound
             ? static_cast<double>(sum) / static_cast<double>(divisor)
             : static_cast<double>(sum / divisor);
}

}  // namespace orrery
