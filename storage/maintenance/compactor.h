#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "storage/state/committer.h"

namespace orrery {

/// Merges segments: all of a table's on request, and by tiers on a thread of its own.
///
/// Thread safety: safe.
class Compactor {
 public:
  explicit Compactor(Committer& committer);
  Compactor(const Compactor&) = delete;
  Compactor& operator=(const Compactor&) = delete;
  ~Compactor();

  /// Says that a commit may have left something to merge.
  void Wake();

  /// No table means all of them.
  void Compact(std::optional<TableId> table, const Cancellation& cancellation);

 private:
  void CompactTable(TableId id, const WriteContext& context);
  void RunInBackground();
  /// False if no table needs a merge.
  bool MergeOneTier(const Cancellation& cancellation);

  Committer& committer_;
  /// Held for each merge, so that no two take the same segment.
  std::timed_mutex merging_;

  std::mutex mutex_;
  std::condition_variable woken_;
  bool has_work_ = true;  ///< Guarded by `mutex_`, as are the next three.
  bool stopping_ = false;
  int requests_ = 0;
  /// Of the background merge. A request cancels it rather than wait.
  std::shared_ptr<Cancellation> background_;
  /// The newest segment of each merge that met damage. Later merges leave it and older ones alone.
  /// Only the background thread uses it.
  std::set<std::uint64_t> damaged_;
  std::thread thread_;
};

}  // namespace orrery
