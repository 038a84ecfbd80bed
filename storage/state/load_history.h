#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "storage/database.h"
#include "storage/files/frames.h"

namespace orrery {

/// What one commit adds to the history.
struct HistoryEntry {
  std::uint64_t commit_number = 0;
  std::int64_t committed_at = 0;
  std::string batch_id;
  /// Unknown keys are not kept.
  std::vector<TableReport> tables;

  [[nodiscard]] bool empty() const { return batch_id.empty() && tables.empty(); }
};

/// Every batch id ever committed, and the records of the latest loads.
///
/// Thread safety: safe, except that only the holder of the committer's turn may record and add.
class LoadHistory {
 public:
  /// Throws: kDataLoss.
  void Replay(const FilePrefix& log);
  /// Appends the entry to `log`, or to a new one if too much of that is forgotten, and syncs it.
  [[nodiscard]] FilePrefix Record(const HistoryEntry& entry, const FilePrefix& log,
                                  DataFolder& folder) const;
  /// Once the recorded entry is committed.
  void Add(const HistoryEntry& entry);

  [[nodiscard]] bool HasBatch(const std::string& batch_id) const;
  /// Oldest first.
  [[nodiscard]] std::vector<LoadRecord> records() const;

 private:
  [[nodiscard]] bool NeedsNewLog() const;
  /// Requires `mutex_`.
  void Remember(const HistoryEntry& entry);

  /// Guards changes to the rest, and reads outside the committer's turn.
  mutable std::mutex mutex_;
  absl::flat_hash_set<std::string> batch_ids_;
  std::deque<LoadRecord> records_;
  std::size_t forgotten_in_log_ = 0;
};

}  // namespace orrery
