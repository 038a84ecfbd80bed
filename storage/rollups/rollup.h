#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/task_context.h"
#include "storage/rollups/rollup_definition.h"
#include "storage/table/table.h"

namespace orrery {

using RollupTime = std::chrono::system_clock::time_point;

/// How one snapshot's facts divide between a rollup and the scan. The snapshot must outlive the
/// tables, which are fit for any scan but one of row ids.
struct Coverage {
  /// The rows of the valid pieces, with the definition's columns. A group may occur in each piece.
  /// They have been verified. Null if no piece is valid, and then so are the other two.
  std::shared_ptr<const Table> rows;
  /// The facts, with only the blocks that those pieces stand for, and with only the others.
  std::shared_ptr<const Table> covered;
  std::shared_ptr<const Table> uncovered;
};

struct RollupStatus {
  /// The materialized views that declare it. Empty if it is learned.
  std::vector<std::uint64_t> views;
  std::uint64_t piece_count = 0;
  std::uint64_t disk_bytes = 0;
  /// These count from the server's start.
  std::uint64_t pieces_built = 0;
  std::uint64_t use_count = 0;
  /// Until its first use, when it was made or found at the start.
  RollupTime last_used;
};

/// One shape of aggregate, and the pieces that are built for it.
///
/// Thread safety: safe.
class Rollup {
 public:
  virtual ~Rollup() = default;

  [[nodiscard]] virtual std::uint64_t id() const = 0;
  [[nodiscard]] virtual const RollupDefinition& definition() const = 0;
  [[nodiscard]] virtual RollupStatus status() const = 0;

  /// `tables` are the definition's, as any one snapshot gives them, and `now` decides which
  /// versions are current, in microseconds. It takes microseconds unless an input has changed, and
  /// drops the pieces that it finds damaged.
  [[nodiscard]] virtual Coverage Cover(std::span<const Table* const> tables, std::int64_t now,
                                       const TaskContext& context) = 0;
  /// For each query that it serves.
  virtual void NoteUse() = 0;
};

using RollupPtr = std::shared_ptr<Rollup>;

}  // namespace orrery
