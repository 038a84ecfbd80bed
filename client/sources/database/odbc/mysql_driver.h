#pragma once

#include <memory>

#include "client/sources/database/odbc/connection.h"
#include "client/sources/database/source_database.h"

namespace orrery::sources::odbc {

/// For MySQL and MariaDB, what their drivers do wrongly is done in SQL instead. MariaDB's ignores
/// the access mode, appends its row limit to the query's own, ends wide text at a NUL, and takes
/// the names in its catalog calls for patterns.
[[nodiscard]] std::shared_ptr<SourceDatabase> ReadAsMySql(std::unique_ptr<Connection> connection);

}  // namespace orrery::sources::odbc
