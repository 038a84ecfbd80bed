#pragma once

#include "storage/state/database_state.h"

namespace orrery {

/// Writes and syncs all that `after` has beyond `before`, short of the manifest: segments,
/// deletions, dimension rows and the keys that they use. Drops segments with no row left.
void SaveChanges(const DatabaseState& before, DatabaseState& after, DataFolder& folder);

}  // namespace orrery
