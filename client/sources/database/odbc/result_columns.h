#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/database/odbc/handle.h"
#include "client/sources/database/source_database.h"

namespace orrery::sources::odbc {

/// What the driver says of a column.
struct Declaration {
  SQLSMALLINT sql_type = 0;
  SQLULEN size = 0;
  SQLSMALLINT digits = 0;
  SQLSMALLINT nullable = 0;
  bool is_unsigned = false;
  /// In the source's own SQL.
  std::string type_name;
};

struct FetchedColumn {
  ResultColumn description;
  /// What the driver converts values to.
  SQLSMALLINT c_type = SQL_C_WCHAR;
  /// Room for any value and its terminator. 0 if values may be long.
  std::size_t bytes = 0;
  /// A value that a driver may spell otherwise than its database does.
  bool is_respelled = false;
  /// Written after each value that is fetched as SQL_C_CHAR.
  std::string_view suffix;
  Declaration declared;
};

/// Requires: the statement has been prepared or executed.
[[nodiscard]] std::vector<FetchedColumn> ResultColumns(const Handle& statement);

[[nodiscard]] std::vector<ResultColumn> Descriptions(const std::vector<FetchedColumn>& columns);

}  // namespace orrery::sources::odbc
