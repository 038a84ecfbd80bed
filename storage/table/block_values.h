#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "proto/types/column.h"
#include "storage/table/table.h"

namespace orrery {

/// One block of a visible column as values, deleted rows included, however it is stored.
[[nodiscard]] Column ReadBlockValues(const Table& table, const Segment& segment, std::size_t block,
                                     std::size_t column);

/// The same for some rows, which ascend.
[[nodiscard]] Column GatherBlockValues(const Table& table, const Segment& segment,
                                       std::size_t block, std::size_t column,
                                       std::span<const std::uint32_t> rows);

}  // namespace orrery
