#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/catalog/table_definition.h"

namespace orrery {

class Catalog;

/// Of all the table's keys, constraints and indexes that have one, in lower case.
[[nodiscard]] std::vector<std::string> ConstraintNames(const TableDefinition& table);

/// As PostgreSQL would call it: `table_columns_label`, cut to 63 bytes, and numbered while taken.
/// `is_taken` gets names in lower case.
[[nodiscard]] std::string MakeConstraintName(
    std::string_view table, std::string_view columns, std::string_view label,
    const std::function<bool(const std::string&)>& is_taken);

/// Names the primary and foreign keys that have no name, unlike any other constraint nearby.
void NameKeys(TableDefinition& table, const Catalog& catalog);

}  // namespace orrery
