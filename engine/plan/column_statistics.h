#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "storage/table/table.h"

namespace orrery::planning {

struct IntegerRange {
  std::int64_t min = 0;
  std::int64_t max = 0;
};

/// Bounds on a column that is held in 64-bit integers, or none if it has no values. They are sure
/// for a table on disk, and come from a sample for a resident one. Reads no block.
[[nodiscard]] std::optional<IntegerRange> ColumnRange(const Table& table, std::size_t column);

/// False only if its definition or its blocks' statistics rule NULL out.
[[nodiscard]] bool MayHoldNull(const Table& table, std::size_t column);

/// A guess at the number of distinct values, at least 1.
[[nodiscard]] double DistinctValues(const Table& table, std::size_t column);

}  // namespace orrery::planning
