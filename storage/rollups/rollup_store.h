#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "proto/types/batch.h"
#include "storage/rollups/rollup.h"
#include "storage/rollups/rollup_mode.h"
#include "storage/table/snapshot.h"

namespace orrery {

inline constexpr std::size_t kMostLearnedRollups = 64;

/// Takes rows that have the definition's columns. They are stored in the order in which they come.
using RollupRowSink = std::function<void(Batch)>;

struct DeclaredRollup {
  std::uint64_t view = 0;
  RollupDefinition definition;
};

/// What storage asks of the engine. None is called on one of the scheduler's threads.
struct RollupComputer {
  /// Aggregates the rows of `tables`, of which the first shows only the piece's blocks. `now` is as
  /// in `Rollup::Cover`.
  std::function<void(const RollupDefinition&, std::span<const Table* const> tables,
                     std::int64_t now, const TaskContext&, const RollupRowSink&)>
      compute;
  /// Merges the rows of several pieces, so that each group occurs once.
  std::function<void(const RollupDefinition&, const Table& rows, const TaskContext&,
                     const RollupRowSink&)>
      merge;
  /// Those of the snapshot's materialized views.
  std::function<std::vector<DeclaredRollup>(const Snapshot&, const TaskContext&)> declared;
};

/// What a query of one snapshot would get from a rollup.
struct RollupReport {
  RollupPtr rollup;
  std::uint64_t row_count = 0;
  std::uint64_t covered_fact_count = 0;
};

/// Decides what to learn and to forget.
using RollupAdvisor = std::function<void(const Snapshot&, const TaskContext&)>;

struct RollupOptions {
  /// It is made when the first rollup is.
  std::string folder;
  /// Gives the last commit.
  std::function<std::shared_ptr<const Snapshot>()> snapshot;
  RollupComputer computer;
  /// These outlive the store. Each build works within a child of `memory`.
  Scheduler& scheduler;
  MemoryBudget& memory;
  /// For the sets of keys that pieces keep.
  MemoryBudget& resident_memory;
  /// The copies of pieces that queries read are a cache within it.
  MemoryBudget& total_memory;
  SpillSpace* spill = nullptr;
  /// For the learned ones. By default, a tenth of the tables on disk.
  std::optional<std::uint64_t> budget_bytes;
  RollupMode mode = RollupMode::kNormal;
  std::size_t block_rows = 0;
  /// Whether a request is writing, to which building then yields.
  std::function<bool()> is_loading;
  std::function<void(const std::string&)> warn;
  /// Tells how long rollups have gone unused, and shapes unasked.
  std::function<RollupTime()> clock = [] { return std::chrono::system_clock::now(); };
};

/// The rollups of one server. In the background it builds what is missing, removes what is stale,
/// and drops a rollup whose tables or columns are gone. It also drops learned ones that cannot be
/// computed, or that exceed the budget.
///
/// Thread safety: safe. Call it from outside the scheduler's workers.
class RollupStore {
 public:
  /// What cannot be read is removed, so the folder never keeps the server from starting.
  [[nodiscard]] static std::unique_ptr<RollupStore> Open(RollupOptions options);
  virtual ~RollupStore() = default;

  /// The background works between these two, and calls `advise` a few times a second.
  virtual void Start(RollupAdvisor advise) = 0;
  virtual void Stop() = 0;

  [[nodiscard]] virtual RollupMode mode() const = 0;
  /// By the clock of its options.
  [[nodiscard]] virtual RollupTime now() const = 0;
  /// Oldest first.
  [[nodiscard]] virtual std::vector<RollupPtr> All() const = 0;
  [[nodiscard]] virtual std::vector<RollupPtr> Of(TableId facts) const = 0;
  /// Of those whose tables the snapshot has.
  [[nodiscard]] virtual std::vector<RollupReport> Report(const Snapshot& snapshot, std::int64_t now,
                                                         const Cancellation& cancellation) = 0;

  /// What learned rollups may take on the disk, and what they do.
  [[nodiscard]] virtual std::uint64_t budget_bytes() const = 0;
  [[nodiscard]] virtual std::uint64_t learned_bytes() const = 0;

  /// Gives the same rollup if there is one, and touches no file. Null if the store has lately had
  /// to drop it, or if `tables` have other types than in the last commit. Once there are
  /// `kMostLearnedRollups`, it takes the place of the least recently used.
  virtual RollupPtr Learn(RollupDefinition definition, std::span<const Table* const> tables) = 0;
  /// Drops it, unless it is declared.
  virtual void Forget(std::uint64_t id) = 0;

  /// Builds all that the last commit needs of it, and waits. Throws: what computing throws.
  virtual void Build(std::uint64_t id, const Cancellation& cancellation) = 0;
  /// The same for the rollup of a materialized view, if the last commit has that.
  virtual void Refresh(std::uint64_t view, const Cancellation& cancellation) = 0;
  /// Stops the build in progress, and removes each piece that the last commit cannot use.
  virtual void Sweep(const Cancellation& cancellation) = 0;
};

}  // namespace orrery
