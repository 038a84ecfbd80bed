#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/row_order.h"

namespace orrery {

/// Where a row belongs among sorted rows: it ties with those from `first` up to `end`, and comes
/// after those before.
struct RowPlace {
  std::uint32_t first = 0;
  std::uint32_t end = 0;

  friend bool operator==(RowPlace, RowPlace) = default;
};

/// The place of each of `rows`. Both batches have the keys at the same positions.
[[nodiscard]] std::vector<RowPlace> PlacesAmong(const Batch& sorted, const Batch& rows,
                                                std::span<const SortColumn> keys);

}  // namespace orrery
