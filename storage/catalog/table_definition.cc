#include "storage/catalog/table_definition.h"
#include "proto/types/enum_type.h"

#include <absl/strings/match.h>

#include <algorithm>

namespace orrery {

std::size_t TableDefinition::visible_column_count() const {
  return std::ranges::count(columns, false, &ColumnDefinition::hidden);
}

std::optional<std::size_t> TableDefinition::FindColumn(std::string_view column_name) const {
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (!columns[column].hidden &&
        absl::EqualsIgnoreCase(columns[column].name, {column_name.data(), column_name.size()})) {
      return column;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> TableDefinition::FindColumnById(std::uint32_t column_id) const {
  const auto found = std::ranges::find(columns, column_id, &ColumnDefinition::id);
  return found == columns.end() ? std::nullopt
                                : std::optional<std::size_t>(found - columns.begin());
}

const TableConstraint* TableDefinition::FindConstraint(std::string_view constraint_name) const {
  const auto found = std::ranges::find_if(constraints, [&](const TableConstraint& constraint) {
    return absl::EqualsIgnoreCase(constraint.name,
                                  {constraint_name.data(), constraint_name.size()});
  });
  return found == constraints.end() ? nullptr : &*found;
}

bool TableDefinition::UsesEnum(std::uint64_t enum_id) const {
  return std::ranges::any_of(columns, [&](const ColumnDefinition& column) {
    return column.type.labels.definition != nullptr &&
           column.type.labels.definition->id() == enum_id;
  });
}

}  // namespace orrery
