#include "client/sources/database/postgres/postgres_connection.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "proto/types/error.h"

namespace orrery::sources {
namespace {

/// libpq's messages would quote such a URL, or the part of its password that it took for a host.
void CheckUrl(const std::string& url) {
  const std::string_view rest = std::string_view(url).substr(url.find("//") + 2);
  const bool stray_at = rest.find('@') != rest.npos && rest.rfind('@') != rest.find_first_of("@/");
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  const bool valid = options != nullptr && !stray_at;
  PQconninfoFree(options);
  if (!valid) {
    Fail(ErrorCode::kInvalidArgument,
         "The PostgreSQL URL is malformed or has an unknown option. Write "
         "postgresql://USER@HOST:PORT/DATABASE?OPTION=VALUE, with %40 for @, %2F for / and %25 for "
         "% "
         "inside a part, and put the password in PGPASSWORD or ~/.pgpass.");
  }
}

std::string OneLine(std::string message) {
  std::ranges::replace(message, '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&message);
  return message;
}

}  // namespace

PostgresConnection::PostgresConnection(const std::string& url) {
  CheckUrl(url);
  // Later settings override earlier ones, and the URL stands for all that it holds.
  const std::array<const char*, 4> keywords = {"fallback_application_name", "dbname",
                                               "client_encoding", nullptr};
  const std::array<const char*, 4> values = {"orrery", url.c_str(), "UTF8", nullptr};
  connection_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
  PGconn* connection = connection_.get();
  if (PQstatus(connection) != CONNECTION_OK) {
    Fail(ErrorCode::kUnavailable, "Cannot connect to PostgreSQL: {}{}",
         OneLine(PQerrorMessage(connection)),
         PQconnectionNeedsPassword(connection) != 0
             ? ". Put the password in PGPASSWORD or ~/.pgpass."
             : "");
  }
  name_ = fmt::format("postgresql://{}:{}/{}", PQhost(connection), PQport(connection),
                      PQdb(connection));
}

PostgresConnection::Result PostgresConnection::Checked(PGresult* result) const {
  Result owned(result, PQclear);
  const ExecStatusType status = PQresultStatus(result);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_OUT) {
    return owned;
  }
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const char* hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
  const char* severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
  const std::string message =
      OneLine(primary != nullptr ? primary : PQerrorMessage(connection_.get()));
  if (PQstatus(connection_.get()) != CONNECTION_OK ||
      (severity != nullptr && std::string_view(severity) == "FATAL")) {
    Fail(ErrorCode::kUnavailable, "The connection to {} was lost: {}", name_, message);
  }
  Fail(ErrorCode::kInvalidArgument, "{}: {}.{}{}", name_, message, hint != nullptr ? " " : "",
       hint != nullptr ? hint : "");
}

PostgresConnection::Result PostgresConnection::Execute(const std::string& sql,
                                                       const std::vector<std::string>& parameters) {
  std::vector<const char*> values(parameters.size());
  std::ranges::transform(parameters, values.begin(),
                         [](const std::string& text) { return text.c_str(); });
  return Checked(PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()),
                              nullptr, values.data(), nullptr, nullptr, 0));
}

PostgresConnection::Result PostgresConnection::Describe(const std::string& query) {
  Checked(PQprepare(connection_.get(), "", query.c_str(), 0, nullptr));
  return Checked(PQdescribePrepared(connection_.get(), ""));
}

bool PostgresConnection::AppendCopiedRow(std::string& rows) {
  constexpr int kCopyEnded = -1;
  char* row = nullptr;
  const int size = PQgetCopyData(connection_.get(), &row, 0);
  const std::unique_ptr<char, void (*)(void*)> owned(row, PQfreemem);
  if (size > 0) {
    rows.append(row, size);
    return true;
  }
  // Only the result says whether the rows ended because they were all sent.
  Checked(size == kCopyEnded ? PQgetResult(connection_.get()) : nullptr);
  return false;
}

}  // namespace orrery::sources
