#include "client/sources/database/connect.h"

#include <cstddef>

#include "client/sources/database/odbc/odbc_database.h"
#include "client/sources/database/postgres/postgres_database.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

constexpr std::string_view kOdbcPrefix = "odbc:";

}  // namespace

bool IsDatabaseLocation(std::string_view location) {
  const std::size_t scheme_end = location.find("://");
  return location.starts_with(kOdbcPrefix) ||
         (scheme_end != location.npos && scheme_end < location.find('/'));
}

std::shared_ptr<SourceDatabase> Connect(const std::string& location) {
  if (location.starts_with("postgresql://") || location.starts_with("postgres://")) {
    return ConnectToPostgres(location);
  }
  if (location.starts_with(kOdbcPrefix)) {
    return ConnectThroughOdbc(location.substr(kOdbcPrefix.size()));
  }
  Fail(ErrorCode::kUnsupported,
       "A URL must be postgresql://USER@HOST/DATABASE, or odbc:DSN=NAME for another database. To "
       "load a file from the web, pipe it to standard input.");
}

}  // namespace orrery::sources
