#pragma once

#include <cstddef>
#include <vector>
#include "proto/types/batch.h"

namespace orrery {

/// A row travels in one message.
inline constexpr std::size_t kMaxTravellingRowBytes = std::size_t{64} << 20;

struct RowStretch {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Of the values, whoever owns them. `Batch::ByteSize` counts only what the batch owns.
[[nodiscard]] std::size_t TextBytes(const Batch& batch);

/// Cuts the batch into stretches of one row, or of at most `max_bytes`, as they would be if sent
/// and `overhead_bytes` were added to each value.
[[nodiscard]] std::vector<RowStretch> CutByBytes(const Batch& batch, std::size_t max_bytes,
                                                 std::size_t overhead_bytes = 0);

/// Throws: kInvalidArgument for a row that could not travel.
void CheckRowSizes(const Batch& batch);

}  // namespace orrery
