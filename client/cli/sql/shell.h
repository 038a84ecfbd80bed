#pragma once

#include "client/cli/connection.h"
#include "client/cli/options.h"

namespace orrery::cli {

/// Reads statements from the terminal until the user quits.
void RunShell(const Connection& connection, const SqlCommand& command);

}  // namespace orrery::cli
