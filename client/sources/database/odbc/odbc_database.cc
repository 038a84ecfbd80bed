#include "client/sources/database/odbc/odbc_database.h"

#include <utility>

#include "client/sources/database/odbc/connection.h"
#include "client/sources/database/odbc/mysql_driver.h"
#include "client/sources/database/odbc/postgres_driver.h"
#include "client/sources/database/odbc/standard_driver.h"

namespace orrery::sources {

std::shared_ptr<SourceDatabase> ConnectThroughOdbc(const std::string& connection_string) {
  auto connection = std::make_unique<odbc::Connection>(odbc::ConnectionString(connection_string));
  const std::string product = connection->TextInfo(SQL_DBMS_NAME);
  if (product == "PostgreSQL") {
    return odbc::ReadAsPostgres(std::move(connection));
  }
  if (product == "MySQL" || product == "MariaDB") {
    return odbc::ReadAsMySql(std::move(connection));
  }
  return odbc::ReadByStandard(std::move(connection));
}

}  // namespace orrery::sources
