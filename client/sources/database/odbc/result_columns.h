#pragma once

#include <cstddef>
#include <vector>

#include "client/sources/database/odbc/handle.h"
#include "client/sources/database/source_database.h"

namespace orrery::sources::odbc {

struct FetchedColumn {
  ResultColumn description;
  /// What the driver converts values to.
  SQLSMALLINT c_type = SQL_C_WCHAR;
  /// Room for any value and its terminator. 0 if values may be long.
  std::size_t bytes = 0;
  /// A time or a UUID, which a driver may spell otherwise than its database does.
  bool is_respelled = false;
};

/// Requires: the statement has been prepared or executed.
[[nodiscard]] std::vector<FetchedColumn> ResultColumns(const Handle& statement);

}  // namespace orrery::sources::odbc
