#pragma once

#include <memory>

#include "client/sources/database/odbc/connection.h"
#include "client/sources/database/source_database.h"

namespace orrery::sources::odbc {

/// Any database, through ODBC's own calls.
[[nodiscard]] std::shared_ptr<SourceDatabase> ReadByStandard(
    std::unique_ptr<Connection> connection);

}  // namespace orrery::sources::odbc
