#pragma once

#include <cstdint>

#include "runtime/task_context.h"
#include "storage/state/database_state.h"

namespace orrery {

/// What the tables that reference a dimension need of the order of its ordinals.
enum class OrderNeeded : std::uint8_t {
  /// There are none, or their neighbouring rows have neighbouring ordinals, or soon will.
  kUnchanged,
  /// Their neighbouring rows have neighbouring keys, but scattered ordinals. That costs them their
  /// compression and their pruning.
  kByKey,
  /// Their keys are scattered anyway.
  kAny,
};

/// Judges by their definitions, and by the statistics of the blocks that they have.
[[nodiscard]] OrderNeeded OrderNeededByReferrers(const DatabaseState& state, TableId dimension,
                                                 const TaskContext& context);

}  // namespace orrery
