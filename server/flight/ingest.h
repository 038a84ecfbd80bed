#pragma once

#include <cstdint>

#include "engine/api/engine.h"
#include "proto/flight/flight_sql.pb.h"
#include "server/flight/streams.h"

namespace orrery::flight {

/// Loads the rows of `upload` in one commit, matching columns by name. Returns how many there
/// were, or 0 if the batch id had been loaded before.
std::uint64_t Ingest(Engine& engine, Call& call,
                     const protocol::sql::CommandStatementIngest& command, Upload& upload);

}  // namespace orrery::flight
