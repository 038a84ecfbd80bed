#pragma once

#include "storage/database.h"
#include "storage/state/database_state.h"

namespace orrery {

/// Streams the files of `state`, and verifies them on the way. Throws: kDataLoss.
void SendBackup(const DatabaseState& whole, const DataFolder& folder, const BackupSink& sink,
                const Cancellation& cancellation);

}  // namespace orrery
