#pragma once

#include <cstddef>
#include <vector>

#include "storage/catalog/table_definition.h"

// Changes to a definition that keep the positions in its keys true. They check nothing.

namespace orrery {

/// Without the hidden columns, which storage works out anew. The other edits take this form.
[[nodiscard]] TableDefinition DeclaredForm(TableDefinition table);

/// The columns that a segment of the table is sorted by.
[[nodiscard]] std::vector<std::size_t> StoredOrderOf(const TableDefinition& table);

/// Makes an attached table stand alone, on disk and in the order that it has.
void Detach(TableDefinition& table);

/// Requires: no other key takes its time by way of this one.
void RemoveForeignKey(TableDefinition& table, std::size_t key);

/// The constraints and indexes that read it go too. Requires: no other key has the column.
void RemoveColumn(TableDefinition& table, std::size_t column);

}  // namespace orrery
