#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "storage/rollups/rollup_folder.h"
#include "storage/rollups/rollup_store.h"
#include "storage/state/database_state.h"

namespace orrery::rollup_storage {

/// Which rollups there are. It keeps no table alive.
///
/// Thread safety: safe.
class RollupList {
 public:
  /// Both must outlive it.
  RollupList(const RollupOptions& options, SharedByRollups& shared)
      : options_(options), shared_(shared) {}

  void Adopt(std::vector<RollupFolder::Found> found);

  /// Oldest first.
  [[nodiscard]] std::vector<StoredRollupPtr> all() const;
  [[nodiscard]] std::uint64_t budget_bytes() const;
  [[nodiscard]] std::uint64_t learned_bytes() const;

  /// See `RollupStore::Learn`.
  [[nodiscard]] StoredRollupPtr Learn(RollupDefinition definition, std::uint64_t types_digest);
  enum class Return : std::uint8_t { kAnyTime, kNotSoon };
  /// Drops it, unless it is declared.
  void Forget(const StoredRollupPtr& rollup, Return when);

  /// Matches the materialized views of the last commit, and drops those whose inputs are gone.
  void FollowCatalog(const TaskContext& context);
  void KeepWithinBudget(Return when);
  /// Until the next call, the budget is at most what the learned ones take now and `spare_bytes`.
  /// If those are negative, it drops enough of them to make that up.
  void FitOnDisk(std::int64_t spare_bytes);

 private:
  struct Refusal {
    std::uint64_t digest = 0;
    RollupTime until;
  };

  [[nodiscard]] std::uint64_t WantedBudget() const;
  [[nodiscard]] StoredRollupPtr Find(const RollupDefinition& definition,
                                     std::uint64_t types_digest) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  StoredRollupPtr Add(RollupDefinition definition, std::uint64_t types_digest)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Drop(const StoredRollupPtr& rollup) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  [[nodiscard]] bool MayDeclareOthers(const DatabaseState& state) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(following_);
  void Declare(const DatabaseState& state, const TaskContext& context)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(following_);

  const RollupOptions& options_;
  SharedByRollups& shared_;
  std::atomic<std::uint64_t> disk_room_bytes_ = std::numeric_limits<std::uint64_t>::max();

  Mutex following_ ABSL_ACQUIRED_BEFORE(mutex_);
  /// What the declared rollups were last bound to.
  std::optional<SharedMap<std::uint64_t, ViewPtr>> bound_views_ ABSL_GUARDED_BY(following_);
  std::map<TableId, std::weak_ptr<const TableLayout>> bound_tables_ ABSL_GUARDED_BY(following_);

  mutable Mutex mutex_;
  std::vector<StoredRollupPtr> rollups_ ABSL_GUARDED_BY(mutex_);
  /// Those that go with their last view.
  std::set<std::uint64_t> declared_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  std::deque<Refusal> refusals_ ABSL_GUARDED_BY(mutex_);
  mutable std::weak_ptr<const Snapshot> measured_ ABSL_GUARDED_BY(mutex_);
  mutable std::uint64_t fact_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace orrery::rollup_storage
