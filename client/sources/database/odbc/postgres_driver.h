#pragma once

#include <memory>

#include "client/sources/database/odbc/connection.h"
#include "client/sources/database/source_database.h"

namespace orrery::sources::odbc {

/// What PostgreSQL's driver does wrongly is done in SQL instead. The driver ignores the access mode
/// and the row limit. It drops the zones and eras of times, gives 9999-12-31 for infinity, and
/// takes money for a double. With its own cursors (UseDeclareFetch), it crashes if the connection
/// is lost.
[[nodiscard]] std::shared_ptr<SourceDatabase> ReadAsPostgres(
    std::unique_ptr<Connection> connection);

}  // namespace orrery::sources::odbc
