#pragma once

#include <absl/container/flat_hash_set.h>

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
  /// Appends the entry to `log`, and syncs it.
  [[nodiscard]] FilePrefix AppendTo(const FilePrefix& log, DataFolder& folder) const;
};

/// Every batch id ever committed, and the records of the latest loads.
///
/// Thread safety: safe.
class LoadHistory {
 public:
  /// Throws: kDataLoss.
  void Replay(const FilePrefix& log);
  void Add(const HistoryEntry& entry);

  [[nodiscard]] bool HasBatch(const std::string& batch_id) const;
  /// Oldest first.
  [[nodiscard]] std::vector<LoadRecord> records() const;

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_set<std::string> batch_ids_;  ///< Guarded by `mutex_`.
  std::deque<LoadRecord> records_;              ///< Guarded by `mutex_`.
};

}  // namespace orrery
