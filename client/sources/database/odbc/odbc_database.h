#pragma once

#include <memory>
#include <string>

#include "client/sources/database/source_database.h"

namespace orrery::sources {

[[nodiscard]] std::shared_ptr<SourceDatabase> ConnectThroughOdbc(
    const std::string& connection_string);

}  // namespace orrery::sources
