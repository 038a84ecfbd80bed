#pragma once

#include <vector>

#include "storage/state/stored_table.h"
#include "storage/write/table_load.h"

namespace orrery {

struct ResolvedLoad {
  /// The rows to add, in the table's stored order. Null if there are none.
  SegmentPtr run;
  /// For each of the table's segments, the rows that those replace.
  std::vector<RowSet> replaced;
};

/// Checks the primary keys of a sealed load against each other and against a table on disk.
/// `earlier_loads` are the ids of the segments that the same commit has loaded.
/// Throws: kConstraint, naming the key.
[[nodiscard]] ResolvedLoad ResolveKeys(const StoredTable& table, const TableLoad& load,
                                       const std::vector<std::uint64_t>& earlier_loads,
                                       RowCounts& counts, const WriteContext& context);

}  // namespace orrery
