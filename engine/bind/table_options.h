#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/bind/bind.h"
#include "engine/parse/ast.h"
#include "storage/catalog/table_definition.h"

// What WITH (...) says of a new table, and SET (...) of an old one.

namespace orrery::binder {

struct TableOptions {
  const ast::TableOption* sort_key = nullptr;
  const ast::TableOption* time_key = nullptr;
  const ast::TableOption* parent = nullptr;
  const ast::TableOption* retention = nullptr;
};

/// Refuses unknown options, and those that cannot be combined.
[[nodiscard]] TableOptions SortOptions(const std::vector<ast::TableOption>& written);

/// The names in an option's value: separated by commas, and perhaps in double quotes.
[[nodiscard]] ast::Names ListedNames(const ast::TableOption& option);
[[nodiscard]] ast::Name OnlyName(const ast::TableOption& option);

/// The parent may be among the targets of `keys`, and then its name alone says which.
[[nodiscard]] const TableDefinition& FindParent(const BindContext& context,
                                                const std::vector<ast::ForeignKey>& keys,
                                                const ast::TableOption& option);

/// These require that the table has its primary key, and its foreign keys.
void SetTimeKey(TableDefinition& table, const ast::TableOption& option);
void SetParent(TableDefinition& table, const TableDefinition& parent, const ast::Name& name);

[[nodiscard]] Interval BindRetention(const std::string& text, std::size_t position);

}  // namespace orrery::binder
