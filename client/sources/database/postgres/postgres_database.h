#pragma once

#include <memory>
#include <string>

#include "client/sources/database/source_database.h"

namespace orrery::sources {

/// Reads through COPY.
[[nodiscard]] std::shared_ptr<SourceDatabase> ConnectToPostgres(const std::string& url);

}  // namespace orrery::sources
