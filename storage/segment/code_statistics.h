#pragma once

#include <cstddef>
#include <vector>

#include "storage/catalog/table_layout.h"
#include "storage/encoding/block_statistics.h"

namespace orrery {

/// The statistics of a coded block, with the bounds of the values that its codes stand for.
[[nodiscard]] BlockStatistics StatisticsOfCodes(const TableLayout& layout, std::size_t column,
                                                const std::vector<Code>& codes);

}  // namespace orrery
