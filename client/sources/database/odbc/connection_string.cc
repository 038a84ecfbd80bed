#include "client/sources/database/odbc/connection_string.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <utility>

#include "proto/types/error.h"

namespace orrery::sources::odbc {
namespace {

constexpr std::array kNamingKeys = {"dsn",  "server",   "servername", "host", "socket",
                                    "port", "database", "db",         "dbq"};

/// Drivers ignore the attributes of others. Without these, PostgreSQL's reports booleans as text
/// and makes up the sizes of columns, and MySQL's holds a whole result in memory.
constexpr std::array<std::pair<const char*, const char*>, 5> kDriverSettings = {{
    {"NumericAs", "-1"},  // SQL_LONGVARCHAR, for a numeric without a precision.
    {"BoolsAsChar", "0"},
    {"UnknownSizes", "1"},
    {"NO_CACHE", "1"},
    {"FORWARDONLY", "1"},
}};

[[noreturn]] void FailMalformed() {
  Fail(ErrorCode::kInvalidArgument,
       "The ODBC connection string is malformed. Write odbc:DSN=NAME or odbc:KEY=VALUE;KEY=VALUE, "
       "with braces around a value that holds a semicolon, and put the password in "
       "ORRERY_ODBC_PASSWORD.");
}

/// Inside braces, a closing brace is doubled.
std::size_t ValueLength(std::string_view rest) {
  if (!rest.starts_with('{')) {
    return std::min(rest.find(';'), rest.size());
  }
  std::size_t end = rest.find('}');
  while (end != rest.npos && rest.substr(end).starts_with("}}")) {
    end = rest.find('}', end + 2);
  }
  if (end == rest.npos) {
    FailMalformed();
  }
  return end + 1;
}

}  // namespace

ConnectionString::ConnectionString(std::string_view text) {
  if (!text.empty() && text.find_first_of("=;:@/") == text.npos) {
    Add("DSN", std::string(std::exchange(text, {})));
  }
  for (std::size_t start = 0; (start = text.find_first_not_of("; ")) != text.npos;) {
    const std::size_t equals = text.find_first_of("=;", start);
    if (equals == text.npos || text[equals] != '=') {
      FailMalformed();
    }
    const std::string key(text.substr(start, equals - start));
    text.remove_prefix(equals + 1);
    const std::size_t length = ValueLength(text);
    Add(std::string(absl::StripAsciiWhitespace(key)), std::string(text.substr(0, length)));
    text.remove_prefix(length);
  }
  if (keys_.empty()) {
    FailMalformed();
  }
  for (const auto& [key, value] : kDriverSettings) {
    if (std::ranges::count(keys_, absl::AsciiStrToLower(key)) == 0) {
      Add(key, value);
    }
  }
  if (const char* password = std::getenv("ORRERY_ODBC_PASSWORD");
      password != nullptr && secrets_.empty()) {
    Add("PWD", "{" + absl::StrReplaceAll(password, {{"}", "}}"}}) + "}");
  }
}

void ConnectionString::Add(const std::string& key, const std::string& value) {
  const std::string& lower = keys_.emplace_back(absl::AsciiStrToLower(key));
  text_ += key + "=" + value + ";";
  if (std::ranges::count(kNamingKeys, lower) > 0) {
    name_ += (name_.ends_with(':') ? "" : ";") + key + "=" + value;
  } else if (lower == "pwd" || lower == "password") {
    secrets_.push_back(value);
    if (value.starts_with('{')) {
      secrets_.push_back(absl::StrReplaceAll(value.substr(1, value.size() - 2), {{"}}", "}"}}));
    }
  }
}

std::string ConnectionString::WithoutSecrets(std::string message) const {
  for (const std::string& secret : secrets_) {
    absl::StrReplaceAll({{secret, "***"}}, &message);
  }
  return message;
}

}  // namespace orrery::sources::odbc
