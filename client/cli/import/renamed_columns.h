#pragma once

#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// Renames the target's columns as the source has renamed its own. Afterwards the table's record
/// and watermark have the new names, and `target` is stale.
///
/// A source without ids is taken to have renamed a column that keeps its place and its type. If a
/// wrong guess would misplace values that only Orrery has, the run stops instead.
void FollowRenamedColumns(const ImportSession& session, const ImportCommand& command,
                          ImportedTable& table);

}  // namespace orrery::cli
