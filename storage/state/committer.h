#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>
#include "runtime/mutex.h"
#include "storage/database.h"
#include "storage/files/disk_reserve.h"
#include "storage/locks/lock_table.h"
#include "storage/locks/recent_commits.h"
#include "storage/segment/write_context.h"
#include "storage/state/database_state.h"
#include "storage/state/load_history.h"

namespace orrery {

class SavedChanges;

/// What a writer asks to have committed.
struct Proposal {
  const DatabaseState& base;
  const DatabaseState& changed;
  /// All that it read and wrote. It holds the locks for the writes.
  const Footprint& footprint;
  HistoryEntry history;
  Tidying tidying = Tidying::kIfDue;
};

/// Owns the data folder and its latest state, and makes one commit after another durable.
///
/// Thread safety: safe.
class Committer {
 public:
  using Observer = std::function<void(std::span<const TableId> changed)>;

  /// Opens the folder, and removes what unfinished commits left in it.
  Committer(DatabaseOptions options, Observer committed);

  [[nodiscard]] const DatabaseOptions& options() const { return options_; }
  [[nodiscard]] DataFolder& folder() { return folder_; }
  [[nodiscard]] const KeyStoreFactory& key_stores() const { return key_stores_; }
  [[nodiscard]] const LoadHistory& history() const { return history_; }
  [[nodiscard]] LockTable& locks() { return locks_; }
  [[nodiscard]] RecentCommits& recent_commits() { return recent_commits_; }
  [[nodiscard]] StatePtr state() const;
  /// Waits until the last commit has at least this number. False if that takes too long.
  bool AwaitNumber(std::uint64_t number, Cancellation::Clock::duration longest,
                   const Cancellation& cancellation) const;
  [[nodiscard]] WriteContext Context(const Cancellation& cancellation,
                                     Priority priority = Priority::kForeground);

  /// Makes the changes durable and visible. Others wait only while it writes the catalog and the
  /// manifest. If it throws, the state is as it was.
  void Commit(const Proposal& proposal);

  [[nodiscard]] bool is_replica() const { return !options_.primary.empty(); }
  /// Throws: on a replica, naming its primary.
  void RequirePrimary() const;
  /// Makes sure that the manifest on the disk is that of `state()`, before a log is written to.
  void Settle();
  /// A replica's commit. Requires: `after` follows `state()`, and its files are synced.
  void Adopt(const StatePtr& after);

 private:
  void OpenExisting(const std::vector<std::string>& names);
  void OpenNew(const std::vector<std::string>& names);
  void RemoveLeftovers(const DatabaseState& state, const std::vector<std::string>& names);
  void SaveAndCommit(const Proposal& proposal, Tidying tidying);
  void DraftManifest(const DatabaseState& state);
  void SwapManifest();
  /// Everything up to the manifest's sync.
  void Install(const DatabaseState& before, const std::shared_ptr<DatabaseState>& after,
               const HistoryEntry& history, Tidying tidying, SavedChanges& saved)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_);
  void UndoDoubtfulCommit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(turn_);
  void Publish(StatePtr state);

  const DatabaseOptions options_;
  const Observer committed_;
  const std::uint64_t era_ = Lineage::RandomId();
  DataFolder folder_;
  const KeyStoreFactory key_stores_;
  DiskReserve reserve_;
  LoadHistory history_;
  LockTable locks_;
  RecentCommits recent_commits_;

  Mutex turn_;
  /// A failed commit whose manifest may have reached the disk. Until the last good manifest is
  /// written again, its files stay and no log is overwritten.
  StatePtr doubtful_ ABSL_GUARDED_BY(turn_);
  mutable Mutex publishing_;
  mutable Condition published_;
  StatePtr state_ ABSL_GUARDED_BY(publishing_);
};

}  // namespace orrery
