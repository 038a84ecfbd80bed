#pragma once

#include "client/cli/follow/staged_changes.h"

namespace orrery::cli {

/// Adds a version for each staged row that differs from the one before, at its commit time. If the
/// source has the time key and the change moves it on, that is the version's time instead.
/// Requires: the table keeps history, and has fresh rows.
void AddCommittedVersions(const ImportSession& session, const StagedChanges& staged);

}  // namespace orrery::cli
