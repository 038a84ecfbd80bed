#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "storage/rollups/rollup_folder.h"
#include "storage/rollups/rollup_store.h"
#include "storage/state/database_state.h"

namespace orrery::rollup_storage {

/// One piece to build.
struct PieceJob {
  SegmentPtr segment;
  BlockRange blocks;
  /// The pieces to merge. If there are none, it is computed from the facts.
  std::vector<PiecePtr> parts;
};

/// All that `rollup` lacks now, oldest segment first. Each segment is cut into a few pieces, so
/// that a change costs only one of them, and those are merged into one, so that a query reads few
/// rows. Requires: it has no stale piece.
[[nodiscard]] std::vector<PieceJob> PlanPieces(const StoredRollup& rollup, const Sources& sources,
                                               RollupMode mode);

struct BuildContext {
  const RollupOptions& options;
  RollupFolder& folder;
  KeyDigests& key_digests;
  /// For what a piece keeps in memory.
  MemoryBudget& lasting;
  const DatabaseState& state;
  std::int64_t now;
  TaskContext task;
};

/// Adds the piece to `rollup`, unless one of its parts turns out to be damaged.
void BuildPiece(StoredRollup& rollup, Sources& sources, const PieceJob& job,
                const BuildContext& context);

}  // namespace orrery::rollup_storage
