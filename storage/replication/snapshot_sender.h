#pragma once

#include "runtime/cancellation.h"
#include "storage/replication/snapshot_copy.h"

namespace orrery {

class Committer;

/// Streams what `held` lacks of the last commit, and verifies it on the way. Meanwhile it keeps
/// only the files that it has yet to send from being removed.
/// Throws: kDataLoss, or as `Lineage::CheckContinues`.
void SendSnapshot(Committer& committer, const Holdings& held, const PieceSink& sink,
                  const Cancellation& cancellation);

}  // namespace orrery
