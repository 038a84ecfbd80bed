#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "storage/catalog/catalog.h"

namespace orrery {

/// Checks a definition against the rules and the other tables, and completes it: its kind, column
/// ids, hidden columns, key spaces and the names of its keys. If the catalog has the table already,
/// it keeps what it can of that layout. Requires: it has its id.
[[nodiscard]] TableLayout NewLayout(TableDefinition declared, const Catalog& catalog,
                                    const KeyStoreFactory& factory);

/// What identifies these columns in any layout of their table.
[[nodiscard]] std::vector<std::uint32_t> ColumnIds(const TableLayout& layout,
                                                   std::span<const std::size_t> columns);

}  // namespace orrery
