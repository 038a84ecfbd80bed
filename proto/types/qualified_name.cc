#include "proto/types/qualified_name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

namespace orrery {

QualifiedName QualifiedName::Folded() const {
  return {absl::AsciiStrToLower(schema), absl::AsciiStrToLower(name)};
}

std::string QualifiedName::Label() const {
  return schema.empty() || absl::AsciiStrToLower(schema) == kDefaultSchema ? name
                                                                           : schema + "." + name;
}

std::string QualifiedName::Quoted() const {
  return (schema.empty() ? "" : QuoteIdentifier(schema) + ".") + QuoteIdentifier(name);
}

std::string QuoteIdentifier(std::string_view name) {
  return '"' + absl::StrReplaceAll({name.data(), name.size()}, {{"\"", "\"\""}}) + '"';
}

std::optional<std::vector<std::string>> SplitAtDots(std::string_view text) {
  std::vector<std::string> names(1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (quoted && text.substr(i).starts_with("\"\"")) {
      names.back() += text[i++];
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == '.' && !quoted) {
      names.emplace_back();
    } else {
      names.back() += text[i];
    }
  }
  if (quoted || std::ranges::any_of(names, &std::string::empty)) {
    return std::nullopt;
  }
  return names;
}

std::optional<QualifiedName> ParseQualifiedName(std::string_view text) {
  std::optional<std::vector<std::string>> names = SplitAtDots(text);
  if (names && names->size() == 3 && absl::AsciiStrToLower(names->front()) == kCatalogName) {
    names->erase(names->begin());
  }
  if (!names || names->size() != 2) {
    return std::nullopt;
  }
  return QualifiedName{names->front(), names->back()};
}

}  // namespace orrery
