#include "client/sources/database/odbc/postgres_driver.h"

#include <fmt/format.h>

#include <memory>
#include <vector>

#include "client/sources/database/odbc/cursor.h"
#include "client/sources/database/odbc/result_columns.h"
#include "client/sources/database/postgres/output_settings.h"

namespace orrery::sources::odbc {
namespace {

std::string WithOwnSpellings(const Handle& connection, const std::string& query) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const FetchedColumn& column : ResultColumns(*Prepare(connection, query))) {
    const std::string& name = names.emplace_back(fmt::format("c{}", names.size()));
    values.push_back(column.is_respelled ? name + "::varchar(40)" : name);
  }
  // The line break ends a comment at the end of the query.
  return fmt::format("SELECT {} FROM ({}\n) AS source ({})", fmt::join(values, ", "), query,
                     fmt::join(names, ", "));
}

}  // namespace

void BeginPostgresTransaction(const Handle& connection) {
  Execute(connection, "SET TRANSACTION READ ONLY");
  Execute(connection, kPostgresOutputSettings);
}

std::string PostgresTypesQuery(const std::string& query, std::size_t count) {
  std::vector<std::string> names;
  std::vector<std::string> types;
  while (names.size() < count) {
    const std::string& name = names.emplace_back(fmt::format("c{}", names.size()));
    types.push_back(fmt::format("pg_typeof({})::oid::bigint", name));
  }
  return fmt::format("SELECT {} FROM (SELECT) AS one LEFT JOIN ({}\n) AS source ({}) ON false",
                     fmt::join(types, ", "), query, fmt::join(names, ", "));
}

RowStream RunOnPostgres(const Handle& connection, const std::string& query,
                        std::optional<std::size_t> row_limit) {
  Execute(connection, fmt::format("DECLARE orrery_rows NO SCROLL CURSOR FOR {}{}",
                                  WithOwnSpellings(connection, query),
                                  row_limit ? fmt::format(" LIMIT {}", *row_limit) : ""));
  return [&connection, cursor = std::shared_ptr<Cursor>()](std::string& rows) mutable {
    if (cursor && cursor->AppendRows(rows)) {
      return true;
    }
    cursor = std::make_shared<Cursor>(Execute(connection, "FETCH 10000 FROM orrery_rows"),
                                      Fetching::kByBlock);
    if (cursor->AppendRows(rows)) {
      return true;
    }
    Execute(connection, "CLOSE orrery_rows");
    return false;
  };
}

}  // namespace orrery::sources::odbc
