#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/mutex.h"
#include "runtime/task_context.h"
#include "storage/segment/segment_file.h"

namespace orrery::rollup_storage {

/// Gives queries the rows of pieces, verified. They are a copy in memory, so that nothing which
/// then happens to the file can fail a query. A piece that the cache has no room for is read in
/// place.
///
/// Thread safety: safe. It outlives the copies.
class PieceCopies {
  using Clock = std::chrono::steady_clock;

 public:
  /// What has been verified of one piece. Its copy goes with it.
  class Slot {
    friend class PieceCopies;

    /// Null unless they are of the file as it is now.
    [[nodiscard]] SegmentFilePtr TrustedRows(FileStamp stamp, Clock::time_point now);

    /// So that the queries which miss it at once make one copy.
    Mutex filling_;
    bool is_listed_ ABSL_GUARDED_BY(filling_) = false;
    Mutex mutex_ ABSL_ACQUIRED_AFTER(filling_);
    SegmentFilePtr rows_ ABSL_GUARDED_BY(mutex_);
    FileStamp stamp_ ABSL_GUARDED_BY(mutex_);
    Clock::time_point trusted_until_ ABSL_GUARDED_BY(mutex_);
    std::atomic<Clock::time_point> last_use_;
  };

  explicit PieceCopies(MemoryBudget& total);

  /// Throws: if the file is damaged or cannot be read.
  [[nodiscard]] SegmentFilePtr Get(const std::shared_ptr<Slot>& slot, const SegmentFilePtr& rows,
                                   const TaskContext& context);

 private:
  /// Null if there is no room. It is not verified yet.
  [[nodiscard]] SegmentFilePtr Copy(const SegmentFile& rows);
  /// Drops the least recently used of those that no query reads.
  void GiveWay(std::size_t bytes, Clock::time_point used_before);

  Mutex mutex_;
  std::vector<std::weak_ptr<Slot>> slots_ ABSL_GUARDED_BY(mutex_);
  MemoryBudget memory_;
};

/// Throws: kDataLoss if it is damaged, or its file is gone.
void VerifyPieceRows(SegmentFile& rows, const TaskContext& context);

}  // namespace orrery::rollup_storage
