#pragma once

#include <cstddef>

#include "storage/table/table.h"

// What a table's definition and its blocks' statistics say of one column. Neither reads a block.

namespace orrery {

/// Whether the table is on disk, is not attached, and has its segments sorted first by the column.
[[nodiscard]] inline bool LeadsSortKey(const Table& table, std::size_t column) {
  const TableDefinition& definition = table.definition();
  return definition.kind == TableKind::kComposite && !definition.sort_key.empty() &&
         definition.sort_key.front() == column;
}

/// Whether every row has a code in the column. Text on disk may lack them.
[[nodiscard]] bool HasCodesThroughout(const Table& table, std::size_t column);

}  // namespace orrery
