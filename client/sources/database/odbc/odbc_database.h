#pragma once

#include <memory>
#include <string>

#include "client/sources/database/connect.h"
#include "client/sources/database/source_database.h"

namespace orrery::sources {

[[nodiscard]] std::shared_ptr<SourceDatabase> ConnectThroughOdbc(
    const std::string& connection_string, Consistency consistency);

}  // namespace orrery::sources
