#include "client/cli/connection.h"

#include <absl/strings/ascii.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>

#include "proto/types/calendar.h"

namespace orrery::cli {
namespace {

/// Empty for an empty path.
std::string ReadFile(const std::string& path) {
  std::ifstream file(path);
  if (!path.empty() && !file) {
    Fail(ErrorCode::kIo, "Cannot open {}: {}.", path, std::strerror(errno));
  }
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string Environment(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

ClientOptions Open(const ConnectionOptions& options, Reads reads,
                   std::optional<PrivateDaemon>& daemon) {
  if (!options.data.empty()) {
    return {.address = daemon.emplace(options.data, options.daemon_flags).address()};
  }
  ClientOptions client{.reads = reads};
  client.address =
      options.server.empty() ? Environment("ORRERY_SERVER", client.address) : options.server;
  client.token = options.token_file.empty() ? options.token : ReadFile(options.token_file);
  if (client.token.empty()) {
    client.token = Environment("ORRERY_TOKEN", "");
  }
  absl::StripAsciiWhitespace(&client.token);
  if (options.tls || !options.tls_ca.empty() || !options.tls_certificate.empty()) {
    client.tls = {ReadFile(options.tls_ca), ReadFile(options.tls_certificate),
                  ReadFile(options.tls_key)};
  }
  return client;
}

}  // namespace

Connection::Connection(const ConnectionOptions& options, Reads reads)
    : zone_(options.time_zone.empty() ? absl::UTCTimeZone() : TimeZoneNamed(options.time_zone)),
      query_options_{.time_zone = options.time_zone},
      client_(Client(Open(options, reads, daemon_)).NewSession()) {
  if (options.timeout_seconds) {
    query_options_.call.timeout = std::chrono::ceil<std::chrono::milliseconds>(
        std::chrono::duration<double>(*options.timeout_seconds));
  }
}

std::optional<TableDescription> Connection::FindTable(const std::string& name) const {
  try {
    return client_.DescribeTable(name, call_options());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) {
      throw;
    }
    return std::nullopt;
  }
}

}  // namespace orrery::cli
