#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <string_view>

#include "engine/system/activity.h"
#include "proto/types/error.h"

namespace orrery {

/// Sends Orrery's log, and gRPC's, to standard error. `level` is one of spdlog's names.
void StartLogging(const std::string& level);

/// One line of `key=value` pairs: an error for a fault of the server, a warning for a slow
/// request, info for a failure, and else debug.
void LogRequest(const Activity& activity, const std::optional<Error>& error, absl::Duration elapsed,
                absl::Duration slow_threshold);

/// For a call whose caller is unknown.
void LogRefusal(std::string_view rpc, const std::string& peer, const Error& error);

}  // namespace orrery
