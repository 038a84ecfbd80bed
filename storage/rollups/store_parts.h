#pragma once

#include <absl/time/clock.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "storage/rollups/build_turn.h"
#include "storage/rollups/piece_builder.h"
#include "storage/rollups/rollup_list.h"

namespace orrery::rollup_storage {

/// The last commit, as of one moment.
struct Present {
  std::shared_ptr<const Snapshot> snapshot;
  std::int64_t now = absl::ToUnixMicros(absl::Now());
};

/// What a store's requests and its background both work with.
struct StoreParts {
  explicit StoreParts(RollupOptions given);

  void Warn(const std::string& message) const;
  [[nodiscard]] TaskContext TaskWithin(MemoryBudget& memory, const Cancellation& cancellation,
                                       Priority priority) const;
  /// Requires: the turn.
  void RunJob(StoredRollup& rollup, Sources& sources, const PieceJob& job, const Present& present,
              const TaskContext& task);

  const RollupOptions options;
  /// For the sets of keys that pieces keep.
  MemoryBudget lasting;
  SharedByRollups shared;
  /// For the holder of the turn.
  RollupFolder folder;
  RollupList list;
  BuildTurn turn;
};

/// Removes its stale pieces, and gives its tables. Requires: the turn.
std::optional<Sources> Tidy(StoredRollup& rollup, const Present& present, const TaskContext& task);

}  // namespace orrery::rollup_storage
