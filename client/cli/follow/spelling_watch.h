#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/follow/staged_changes.h"

namespace orrery::cli {

/// Finds rows whose foreign key has ceased to be spelled as the row that it references. The stream
/// does not bring them when only that row changes, and the source spells keys as they are now.
class SpellingWatch {
 public:
  SpellingWatch(const ImportSession& session, const std::vector<FollowedTable>& tables);

  /// Requires: the changes have not been applied. Throws: StaleTable.
  void Note(const StagedChanges& staged);
  /// `departed` has the keys that are stored but gone from the source. Throws: StaleTable.
  void Check(const std::map<const FollowedTable*, TableDescription>& departed);

 private:
  struct Watched {
    const FollowedTable* table;
    const LooseReference* key;
    const FollowedTable* referenced;
    /// The values that may have lost their row, named as in `referenced`.
    std::optional<TableDescription> suspects;
  };

  void Suspect(Watched& watched, const Names& columns, const std::string& rows) const;

  const ImportSession& session_;
  std::vector<Watched> watched_;
};

}  // namespace orrery::cli
