#pragma once

#include <absl/time/time.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"
#include "client/sources/database/replication/catalog_shape.h"
#include "client/sources/database/replication/log_position.h"

// A follower has a row in `orrery_follows`, which users may watch, and keeps what seldom changes in
// `orrery_follow_notes`. Both are committed with the rows that they speak of.

namespace orrery::cli {

/// What the tables in Orrery are a copy of.
struct FollowRecord {
  /// Nothing until the first copy has been committed.
  std::optional<sources::Lsn> position;
  /// The row of `sources::kMomentQuery` at the last copy of any table.
  std::string copied;
  sources::CatalogShape shape;
  std::map<sources::RelationId, QualifiedName> targets;
};

/// The slot of the follower that `command` runs on `source`, if it has ever begun.
[[nodiscard]] std::optional<std::string> FindSlotName(const ImportSession& session,
                                                      const std::string& source,
                                                      const ImportCommand& command);
/// The same, but one is chosen if need be. It is committed at once, so that no slot goes unknown.
[[nodiscard]] std::string ReserveSlotName(const ImportSession& session, const std::string& source,
                                          const ImportCommand& command);

[[nodiscard]] FollowRecord ReadFollowRecord(const ImportSession& session, const std::string& slot);
/// Saves all but the position.
void SaveFollowNotes(const ImportSession& session, const std::string& slot,
                     const FollowRecord& record);
/// The copy has what the source had committed by `source_time`.
/// Throws: kConflict, if somebody else has moved the position since `record` was read.
void MovePosition(const ImportSession& session, const std::string& slot, FollowRecord& record,
                  sources::Lsn position, absl::Time source_time);
/// Returns whether there was a record.
bool ForgetFollower(const ImportSession& session, const std::string& slot);

/// Changes would be applied twice to a table that two imports write.
/// Throws: Error, if a follower other than that of `own_slot` writes a copy of `chosen`.
void RefuseFollowedTables(const ImportSession& session, sources::SourceDatabase& database,
                          const std::vector<sources::CatalogTable>& chosen,
                          const ImportCommand& command, const std::string& own_slot = {});

/// The command that removes the slot.
[[nodiscard]] std::string UnfollowCommandLine(const ImportCommand& command,
                                              const std::string& slot);

}  // namespace orrery::cli
