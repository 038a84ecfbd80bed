#pragma once

#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// Gives an enum's new labels to the rows and versions that the source cannot send again. Keys stay
/// as they are, since kept rows still join by them.
/// Requires: the target's enums have the source's labels.
void FollowRenamedLabels(const ImportSession& session, const ImportedTable& table);

}  // namespace orrery::cli
