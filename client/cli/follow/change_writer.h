#pragma once

#include <map>
#include <vector>

#include "client/cli/follow/followed_table.h"
#include "client/cli/follow/spelling_watch.h"
#include "client/cli/follow/staged_changes.h"
#include "client/cli/import/gone_rows.h"

namespace orrery::cli {

/// Applies the tables' buffered changes in Orrery, in a transaction that it begins if none is open
/// and that the caller commits. Calls throw Error or StaleTable, and that transaction is then lost.
class ChangeWriter {
 public:
  ChangeWriter(const WriteContext& context, std::vector<FollowedTable> tables);

  /// They stay where they are.
  [[nodiscard]] std::vector<FollowedTable>& tables() { return tables_; }

  /// Keeps the buffers bounded. It may be called in the middle of a transaction of the source.
  void NoteGrowth(std::ptrdiff_t byte_count);
  /// Writes all that is left. Requires: the buffers end with a transaction of the source.
  void Finish();
  /// The same, but the rows that have left each table with history are still to be deleted.
  [[nodiscard]] std::map<RelationId, GoneRows> FinishWithoutDeleting();

 private:
  void Flush();
  void Remove(const StagedChanges& staged);
  void RemoveCopies(const StagedChanges& staged);
  void NoteDepartures(const StagedChanges& staged);
  void Add(const StagedChanges& staged);

  const WriteContext& context_;
  std::vector<FollowedTable> tables_;
  SpellingWatch spellings_;
  std::ptrdiff_t buffered_bytes_ = 0;
  /// Scratch tables with the keys that have left a table with history. Their versions stay until
  /// `Finish`, since the keys may come back, and the facts that reference them may yet go.
  std::map<const FollowedTable*, TableDescription> departed_;
};

}  // namespace orrery::cli
