#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "proto/types/batch.h"
#include "storage/catalog/table_definition.h"

namespace orrery {

/// Gives the rows that a table has their values in one column.
struct ColumnConversion {
  /// Its position in the new definition.
  std::size_t column = 0;
  /// Positions in the old definition.
  std::vector<std::size_t> inputs;
  /// Called on several workers at once, and perhaps twice for a row. Throws: kBadValue.
  std::function<Column(const Batch& inputs)> compute;
};

/// All that one ALTER TABLE does to a table.
struct TableAlteration {
  /// The table's `DeclaredForm`, edited. A new column has the id 0.
  TableDefinition wanted;
  /// A column whose type changes needs one, unless the new type holds each value in the same bits.
  std::vector<ColumnConversion> conversions;
  /// By name: those of `wanted` that the rows must be checked against when the statement is
  /// applied.
  std::set<std::string> constraints_to_check;
};

}  // namespace orrery
