#pragma once

#include <deque>
#include <vector>
#include "storage/state/database_state.h"

namespace orrery {

/// Writes and syncs all that one commit has changed, short of the catalog and the manifest:
/// segments, deletions, dimension rows and the keys that they use. It needs the commit's locks, and
/// not its turn. Unless it is kept, it takes back what it has appended to logs.
class SavedChanges {
 public:
  SavedChanges() = default;
  SavedChanges(const SavedChanges&) = delete;
  SavedChanges& operator=(const SavedChanges&) = delete;
  ~SavedChanges();

  /// Gives `changed` with its new files, and without the segments that have no row left. A lost
  /// log of a table that has changed is written anew.
  [[nodiscard]] DatabaseState Save(const DatabaseState& base, DatabaseState changed,
                                   const WriteContext& context);
  /// Brings the key logs of `draft`, which has the changes on top of `before`, up to date.
  void ListKeyLogs(const DatabaseState& before, DatabaseState& draft) const;
  /// Says that a manifest may name them.
  void Keep();

 private:
  [[nodiscard]] TableState SaveTable(const StoredTable* old, TableState table,
                                     const WriteContext& context);

  CodesInUse codes_;
  std::deque<KeySaving> keys_;
  /// As they were before.
  std::vector<FilePrefix> row_logs_;
};

}  // namespace orrery
