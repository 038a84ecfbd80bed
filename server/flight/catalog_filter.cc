#include "server/flight/catalog_filter.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <cstddef>
#include <optional>
#include <string>

#include "proto/types/qualified_name.h"
#include "proto/types/utf8.h"

namespace orrery::flight {
namespace {

void SkipCharacter(std::string_view& text) {
  do {
    text.remove_prefix(1);
  } while (!text.empty() && !StartsCharacter(text.front()));
}

/// Consumes one element of `pattern` and what it matches. Requires: neither is empty.
bool MatchOne(std::string_view& name, std::string_view& pattern) {
  if (pattern.front() == '_') {
    SkipCharacter(name);
  } else {
    if (pattern.front() == '\\' && pattern.size() > 1) {
      pattern.remove_prefix(1);
    }
    if (absl::ascii_tolower(pattern.front()) != absl::ascii_tolower(name.front())) {
      return false;
    }
    name.remove_prefix(1);
  }
  pattern.remove_prefix(1);
  return true;
}

}  // namespace

bool IsOurCatalog(std::string_view catalog) {
  return catalog.empty() || absl::EqualsIgnoreCase(std::string(catalog), std::string(kCatalogName));
}

bool MatchesPattern(std::string_view name, std::string_view pattern) {
  // After a mismatch only the last `%` needs to take more, which keeps the time quadratic.
  std::optional<std::string_view> retry_pattern;
  std::string_view retry_name;
  while (!name.empty()) {
    if (pattern.starts_with('%')) {
      pattern.remove_prefix(1);
      retry_pattern = pattern;
      retry_name = name;
    } else if (pattern.empty() || !MatchOne(name, pattern)) {
      if (!retry_pattern) {
        return false;
      }
      SkipCharacter(retry_name);
      name = retry_name;
      pattern = *retry_pattern;
    }
  }
  return pattern.find_first_not_of('%') == std::string_view::npos;
}

}  // namespace orrery::flight
