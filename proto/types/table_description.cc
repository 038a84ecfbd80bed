#include "proto/types/table_description.h"

#include <absl/strings/match.h>

#include <algorithm>

namespace orrery {

QualifiedName NameOfNewTable(const std::string& text,
                             const std::vector<SchemaDescription>& schemas) {
  const std::optional<QualifiedName> name = ParseQualifiedName(text);
  const auto is_named = [&](const SchemaDescription& schema) {
    return absl::EqualsIgnoreCase(schema.name, name->schema);
  };
  return name && (name->schema == kOwnTemporarySchema || std::ranges::any_of(schemas, is_named))
             ? *name
             : QualifiedName{"", text};
}

}  // namespace orrery
