#pragma once

#include <absl/base/thread_annotations.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string_view>
#include <vector>

#include "runtime/mutex.h"
#include "storage/database.h"
#include "storage/files/frames.h"
#include "storage/state/batch_ids.h"
#include "storage/state/database_state.h"
#include "storage/state/manifest.h"

namespace orrery {

/// What one commit adds to the history.
struct HistoryEntry {
  std::vector<LoadRecord> records;
  /// By `TableState::batch_list`.
  std::map<std::uint64_t, std::vector<BatchDigest>> batches;

  [[nodiscard]] bool empty() const { return records.empty() && batches.empty(); }
};

/// The latest batch ids of each table, and the records of the latest loads.
///
/// Thread safety: safe, except that only the holder of the committer's turn may change it.
class LoadHistory {
 public:
  LoadHistory(std::size_t ids_per_table, MemoryBudget& memory);

  /// Reads what the state's log has beyond what was read last. Throws: kDataLoss.
  void Replay(const DatabaseState& state);
  /// Appends the entry to `log`, or to a new one if too much of that is forgotten, and syncs it.
  [[nodiscard]] FilePrefix Record(const HistoryEntry& entry, const FilePrefix& log, Tidying tidying,
                                  DataFolder& folder);
  /// Once the recorded entry is committed, in `log`.
  void Add(const HistoryEntry& entry, const FilePrefix& log);
  /// Once the list's table is dropped or truncated.
  void ForgetList(std::uint64_t batch_list);

  [[nodiscard]] bool HasBatch(std::uint64_t batch_list, std::string_view batch_id) const;
  /// Oldest first.
  [[nodiscard]] std::vector<LoadRecord> records() const;

 private:
  void Remember(const HistoryEntry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::size_t ids_per_table_;

  mutable Mutex mutex_;
  std::map<std::uint64_t, BatchIds> lists_ ABSL_GUARDED_BY(mutex_);
  std::size_t id_count_ ABSL_GUARDED_BY(mutex_) = 0;
  /// Format 1 did not always say whose an id was. Such ids are list 0, and count for every list
  /// that is older than this.
  std::uint64_t shared_below_ ABSL_GUARDED_BY(mutex_) = 0;
  std::deque<LoadRecord> records_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t log_id_ ABSL_GUARDED_BY(mutex_) = 0;
  std::uint64_t replayed_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t forgotten_in_log_ ABSL_GUARDED_BY(mutex_) = 0;
  bool log_is_of_format_1_ ABSL_GUARDED_BY(mutex_) = false;
  MemoryReservation reservation_;
};

}  // namespace orrery
