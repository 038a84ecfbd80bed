#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <tuple>

#include "proto/types/error.h"
#include "runtime/periodic_task.h"
#include "storage/rollups/store_parts.h"

namespace orrery::rollup_storage {

/// The thread that builds missing pieces one at a time, removes stale ones, and asks the advisor.
class Background {
 public:
  /// `parts` must outlive it. Close their turn first, or its end waits for the piece in progress.
  Background(StoreParts& parts, RollupAdvisor advise);

 private:
  using Clock = std::chrono::steady_clock;
  /// A rollup, a segment, and the blocks of a piece.
  using JobName = std::tuple<std::uint64_t, std::uint64_t, BlockRange>;
  struct Failure {
    int count = 0;
    Clock::time_point retry_at;
  };

  void Look(const Cancellation& stop);
  [[nodiscard]] bool HasNewCommit();
  /// Also while it yields, since a load is what fills the disk.
  void WatchDisk();
  void Advise(const Cancellation& cancellation);
  /// Removes what is stale, and builds one piece. The rollups take turns.
  void Step(const Cancellation& cancellation);
  /// A version that is dated in the future makes pieces stale without a commit.
  void WatchClock(const Sources& sources, std::int64_t now);
  void NoteFailure(const StoredRollupPtr& rollup, const JobName& name, const Error& error);

  StoreParts& parts_;
  const RollupAdvisor advise_;
  std::weak_ptr<const Snapshot> seen_;
  std::uint64_t last_built_ = 0;
  std::map<JobName, Failure> failures_;
  Clock::time_point next_retry_ = Clock::time_point::max();
  Clock::time_point next_advice_;
  Clock::time_point next_disk_look_;
  bool is_disk_short_ = false;
  Clock::time_point rest_until_;
  PeriodicTask task_;
};

}  // namespace orrery::rollup_storage
