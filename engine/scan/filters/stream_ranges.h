#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>

#include "engine/scan/rows/piece.h"
#include "engine/scan/rows/row_mask.h"
#include "storage/encoding/bit_packing.h"
#include "storage/encoding/integer_stream.h"

namespace orrery::scan {

struct ValueRange {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

using ValueRanges = absl::InlinedVector<ValueRange, kMaxRanges>;
using NumberRanges = absl::InlinedVector<NumberRange, kMaxRanges>;

/// Clears the bit of each row whose value is in none of up to `kMaxRanges` ranges. False, with
/// nothing done, if the stream must be decoded to tell.
[[nodiscard]] bool TryKeepInRanges(const IntegerStream& stream, const ValueRanges& ranges,
                                   RowMask& mask);

/// See `Filter::cost`. A comparison on packed data takes about as long as fetching its bits.
[[nodiscard]] double PackedTestCost(const Piece& piece, std::size_t column);

}  // namespace orrery::scan
