#include "client/sources/database/postgres/postgres_connection.h"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <poll.h>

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
  std::ranges::replace_if(message, absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&message);
  return message;
}

ErrorCode CodeOfSqlState(std::string_view state) {
  if (state == "40P01" || state == "55P03" || state == "55006") {
    return ErrorCode::kConflict;  // A deadlock, or a lock or an object that another has.
  }
  if (state == "42P01" || state == "42704") {
    return ErrorCode::kNotFound;  // No such table, or no such object.
  }
  return ErrorCode::kInvalidArgument;
}

}  // namespace

PostgresConnection::PostgresConnection(const std::string& url, Mode mode) {
  CheckUrl(url);
  // Later settings override earlier ones, and the URL stands for all that it holds.
  const std::array<const char*, 6> keywords = {"fallback_application_name", "keepalives_idle",
                                               "dbname", "client_encoding", "replication"};
  const std::array<const char*, 6> values = {"orrery", "30", url.c_str(), "UTF8",
                                             mode == Mode::kReplication ? "database" : nullptr};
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
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_OUT ||
      status == PGRES_COPY_BOTH) {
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
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  Fail(CodeOfSqlState(state != nullptr ? state : ""), "{}: {}.{}{}", name_, message,
       hint != nullptr ? " " : "", hint != nullptr ? hint : "");
}

PostgresConnection::Result PostgresConnection::Execute(const std::string& sql,
                                                       const std::vector<std::string>& parameters) {
  std::vector<const char*> values(parameters.size());
  std::ranges::transform(parameters, values.begin(),
                         [](const std::string& text) { return text.c_str(); });
  return Checked(PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()),
                              nullptr, values.data(), nullptr, nullptr, 0));
}

void PostgresConnection::ExecuteScript(const std::string& sql) {
  Checked(PQexec(connection_.get(), sql.c_str()));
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

bool PostgresConnection::Receive(absl::Duration wait, std::string& message) {
  PGconn* connection = connection_.get();
  const absl::Time deadline = absl::Now() + wait;
  while (true) {
    char* data = nullptr;
    const int size = PQgetCopyData(connection, &data, 1);
    const std::unique_ptr<char, void (*)(void*)> owned(data, PQfreemem);
    if (size > 0) {
      message.assign(data, size);
      return true;
    }
    if (size < 0) {
      Checked(PQgetResult(connection));
      Fail(ErrorCode::kUnavailable, "{} has ended the stream.", name_);
    }
    pollfd socket{.fd = PQsocket(connection), .events = POLLIN};
    const absl::Duration left = std::max(deadline - absl::Now(), absl::ZeroDuration());
    if (poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(left))) == 0) {
      return false;
    }
    if (PQconsumeInput(connection) == 0) {
      Checked(nullptr);
    }
  }
}

void PostgresConnection::Send(const std::string& message) {
  if (PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) != 1 ||
      PQflush(connection_.get()) != 0) {
    Fail(ErrorCode::kUnavailable, "The connection to {} was lost: {}", name_,
         OneLine(PQerrorMessage(connection_.get())));
  }
}

}  // namespace orrery::sources
