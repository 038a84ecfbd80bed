#pragma once

#include <map>
#include <vector>

#include "client/cli/follow/follow_record.h"
#include "client/cli/follow/followed_table.h"
#include "client/cli/follow/source_survey.h"
#include "client/cli/follow/staged_changes.h"

namespace orrery::cli {

/// How often the stream has failed each table since it was last copied.
using StaleCounts = std::map<RelationId, int>;

/// Makes the copy ready for the stream, in one commit. If the survey shows a change that the stream
/// does not bring, the copy becomes equal to its snapshot: most tables by replaying the
/// transactions that the snapshot sees, and the others by an import.
///
/// `new_start` is the first position of a slot that has just been made, so that all is copied.
/// Requires: all that was chosen had been published before the survey.
/// Throws: Error; StaleTable. `record` must then be read again.
[[nodiscard]] std::vector<FollowedTable> Reconcile(
    const WriteContext& context, const ImportCommand& command, const SourceSurvey& survey,
    const StaleCounts& stale, std::optional<sources::Lsn> new_start, FollowRecord& record);

}  // namespace orrery::cli
