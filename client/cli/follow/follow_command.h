#pragma once

#include "client/cli/connection.h"
#include "client/cli/options.h"

namespace orrery::cli {

/// Keeps the copy current until a signal ends the program. Returns only from a dry run.
/// Throws: Error, for what waiting cannot put right.
void Follow(const Connection& connection, const ImportCommand& command);

/// Removes a follower's slot, publication and record. The tables stay.
void Unfollow(const Connection& connection, const ImportCommand& command);

}  // namespace orrery::cli
