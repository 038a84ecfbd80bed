#pragma once

#include <cstdint>
#include <vector>

#include "runtime/task_context.h"
#include "storage/state/database_state.h"

namespace orrery {

enum class Reordering : std::uint8_t {
  /// Only if it is worth a rewrite of its own.
  kIfScattered,
  /// The tables are rewritten anyway.
  kAlways,
};

/// The rows of a dimension in the order that its next key spaces should give them. None if they
/// should keep theirs, or if memory is short.
[[nodiscard]] std::vector<std::uint32_t> RestoredOrder(const DatabaseState& state,
                                                       const StoredTable& table,
                                                       Reordering reordering,
                                                       const TaskContext& context);

}  // namespace orrery
