#pragma once

#include <vector>

#include "engine/plan/relation.h"

// A dimension's columns that no join reads need not pass through the joins. The number of its row
// does so in their place, and they are read for the rows that come out.

namespace orrery::planning {

struct LateColumns {
  const Table* table = nullptr;
  /// Holds the row's number, or NULL where an outer join has added the row.
  ColumnId row{};
  std::vector<ScanColumn> columns;
};

/// Has the star give the rows of the resident tables that have columns in `late`.
[[nodiscard]] std::vector<LateColumns> PutOffColumns(StarQuery& star, const ColumnSet& late,
                                                     ColumnRegistry& columns);

/// Gives the columns in place of the rows' numbers.
[[nodiscard]] OperatorPtr ReadLateColumns(OperatorPtr input, std::vector<LateColumns> tables);

}  // namespace orrery::planning
