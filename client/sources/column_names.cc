#include "client/sources/column_names.h"

#include <absl/strings/ascii.h>

namespace orrery::sources {
namespace {

std::string LowerCase(std::string_view name) {
  std::string lower(name);
  absl::AsciiStrToLower(&lower);
  return lower;
}

std::string Letters(std::string_view name) {
  std::string letters = LowerCase(name);
  std::erase_if(letters, [](char c) { return absl::ascii_isspace(c) || absl::ascii_ispunct(c); });
  return letters;
}

}  // namespace

ColumnNames::ColumnNames(const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    by_lower_case_.emplace(LowerCase(names[i]), i);
    if (const auto [entry, added] = by_letters_.emplace(Letters(names[i]), i); !added) {
      entry->second.reset();
    }
  }
  by_letters_.erase("");
}

std::optional<std::size_t> ColumnNames::Find(std::string_view heading) const {
  if (const auto exact = by_lower_case_.find(LowerCase(heading)); exact != by_lower_case_.end()) {
    return exact->second;
  }
  const auto loose = by_letters_.find(Letters(heading));
  return loose == by_letters_.end() ? std::nullopt : loose->second;
}

}  // namespace orrery::sources
