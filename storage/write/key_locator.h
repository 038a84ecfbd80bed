#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/task_context.h"
#include "storage/segment/stored_segment.h"

namespace orrery {

inline constexpr std::int64_t kNoSuchRow = -1;

/// Finds the live rows that have the given primary keys. Gives a row id among `segments` for each
/// key, or `kNoSuchRow`. Reads only key columns, of only the blocks whose bounds admit a key.
///
/// Requires: `keys` holds the values of the table's `KeyOrder()`, sorted, without NULLs.
[[nodiscard]] std::vector<std::int64_t> LocateKeys(std::span<const SegmentPtr> segments,
                                                   std::span<const Column> keys,
                                                   const TaskContext& context);

}  // namespace orrery
