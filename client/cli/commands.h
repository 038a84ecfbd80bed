#pragma once

#include "client/cli/connection.h"
#include "client/cli/options.h"

namespace orrery::cli {

/// Each returns whether it succeeded, having said why not. Throws: Error, which is not yet
/// reported.
bool Run(const Connection& connection, const SqlCommand& command);
bool Run(const Connection& connection, const LoadCommand& command);
bool Run(const Connection& connection, const ImportCommand& command);
bool Run(const Connection& connection, const CompactCommand& command);
bool Run(const Connection& connection, const CheckCommand& command);
bool Run(const Connection& connection, const BackupCommand& command);
bool Run(const Connection& connection, const CancelCommand& command);

}  // namespace orrery::cli
