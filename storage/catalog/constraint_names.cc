#include "storage/catalog/constraint_names.h"

#include <fmt/core.h>

#include <set>

#include "storage/catalog/catalog.h"

namespace orrery {
namespace {

constexpr std::size_t kLongestMadeName = 63;

std::string_view WholeCharacters(std::string_view text, std::size_t most_bytes) {
  while (most_bytes > 0 && most_bytes < text.size() && (text[most_bytes] & 0xC0) == 0x80) {
    --most_bytes;
  }
  return text.substr(0, most_bytes);
}

}  // namespace

std::vector<std::string> ConstraintNames(const TableDefinition& table) {
  std::vector<std::string> names = {FoldedName(table.primary_key_name)};
  for (const ForeignKey& key : table.foreign_keys) {
    names.push_back(FoldedName(key.name));
  }
  for (const TableConstraint& constraint : table.constraints) {
    names.push_back(FoldedName(constraint.name));
  }
  std::erase(names, "");
  return names;
}

std::string MakeConstraintName(std::string_view table, std::string_view columns,
                               std::string_view label,
                               const std::function<bool(const std::string&)>& is_taken) {
  const std::string_view joint = columns.empty() ? "" : "_";
  for (std::size_t number = 0;; ++number) {
    const std::string ending =
        fmt::format("_{}{}", label, number > 0 ? std::to_string(number) : "");
    std::size_t table_bytes = table.size();
    std::size_t column_bytes = columns.size();
    while (table_bytes + joint.size() + column_bytes + ending.size() > kLongestMadeName) {
      --(table_bytes > column_bytes ? table_bytes : column_bytes);
    }
    std::string name = fmt::format("{}{}{}{}", WholeCharacters(table, table_bytes), joint,
                                   WholeCharacters(columns, column_bytes), ending);
    if (!is_taken(FoldedName(name))) {
      return name;
    }
  }
}

void NameKeys(TableDefinition& table, const Catalog& catalog) {
  const std::vector<std::string> given = ConstraintNames(table);
  std::set<std::string> own(given.begin(), given.end());
  const auto make = [&](std::string_view columns, std::string_view label) {
    return MakeConstraintName(table.name, columns, label, [&](const std::string& name) {
      return catalog.HasConstraintBeside(table, name) || !own.insert(name).second;
    });
  };
  if (!table.primary_key.empty() && table.primary_key_name.empty()) {
    table.primary_key_name = make("", "pkey");
  }
  for (ForeignKey& key : table.foreign_keys) {
    if (key.name.empty()) {
      std::string columns;
      for (const std::size_t column : key.columns) {
        columns += (columns.empty() ? "" : "_") + table.columns[column].name;
      }
      key.name = make(columns, "fkey");
    }
  }
}

}  // namespace orrery
