#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/database.h"
#include "storage/segment/write_context.h"
#include "storage/state/database_state.h"
#include "storage/state/load_history.h"

namespace orrery {

/// Owns the data folder and its latest state, and makes one commit after another durable.
///
/// Thread safety: safe.
class Committer {
 public:
  /// The right to make the next commit. Other writers wait while it lives; readers do not.
  class Turn {
   public:
    /// A copy of the latest state, to be changed.
    [[nodiscard]] DatabaseState& draft() const { return *draft_; }
    /// Makes the draft durable and visible. If it throws, the state is as it was.
    void Commit(HistoryEntry entry = {});

   private:
    friend class Committer;
    explicit Turn(Committer& committer);

    Committer& committer_;
    /// Declared before the lock, so that obsolete files are removed after it is released.
    std::shared_ptr<const DatabaseState> before_;
    std::shared_ptr<DatabaseState> draft_;
    std::unique_lock<std::mutex> lock_;
  };

  /// Opens the folder, and removes what unfinished commits left in it.
  explicit Committer(DatabaseOptions options);

  [[nodiscard]] const DatabaseOptions& options() const { return options_; }
  [[nodiscard]] DataFolder& folder() { return folder_; }
  [[nodiscard]] const LoadHistory& history() const { return history_; }
  [[nodiscard]] std::shared_ptr<const DatabaseState> state() const;
  [[nodiscard]] WriteContext Context(const Cancellation& cancellation,
                                     Priority priority = Priority::kForeground);

  [[nodiscard]] Turn TakeTurn() { return Turn(*this); }

 private:
  void RemoveStrayFiles(const std::vector<std::string>& names);
  void WriteManifest(const DatabaseState& state);
  void Install(const DatabaseState& before, const std::shared_ptr<const DatabaseState>& after);
  void UndoDoubtfulCommit();

  const DatabaseOptions options_;
  DataFolder folder_;
  LoadHistory history_;

  std::mutex turn_;
  /// A failed commit whose manifest may have reached the disk. Until the last good manifest is
  /// written again, its files stay and no log is overwritten. Guarded by `turn_`.
  std::shared_ptr<const DatabaseState> doubtful_;

  mutable std::mutex publishing_;
  std::shared_ptr<const DatabaseState> state_;  ///< Guarded by `publishing_`.
};

}  // namespace orrery
