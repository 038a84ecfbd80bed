#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "client/sources/database/odbc/handle.h"
#include "client/sources/database/source_database.h"

// What PostgreSQL's ODBC driver does wrongly is done here in SQL instead. The driver ignores the
// access mode and the row limit. It drops the zones and eras of times, and gives 9999-12-31 for
// infinity. With its own cursors (UseDeclareFetch), it crashes if the connection is lost.

namespace orrery::sources::odbc {

/// Requires: no statement has run in the connection's transaction.
void BeginPostgresTransaction(const Handle& connection);

/// As `SourceDatabase::Run`. The connection must outlive the stream.
[[nodiscard]] RowStream RunOnPostgres(const Handle& connection, const std::string& query,
                                      std::optional<std::size_t> row_limit);

/// A query that gives the type number of each of the `count` columns of `query`, in one row, and
/// reads no rows. The driver takes most types for text.
[[nodiscard]] std::string PostgresTypesQuery(const std::string& query, std::size_t count);

/// Gives the schema and the name of each partition, which the driver lists as a table.
inline constexpr const char* kPostgresPartitions = R"(
  SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relispartition)";

}  // namespace orrery::sources::odbc
