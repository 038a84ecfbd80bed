#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "proto/types/table_description.h"
#include "storage/table/snapshot.h"

namespace orrery {

/// These ignore letter case. Throws: kNotFound, suggesting a near name.
[[nodiscard]] const Table& TableNamed(const Snapshot& snapshot, std::string_view name);
[[nodiscard]] std::size_t ColumnNamed(const TableDefinition& table, std::string_view name);
/// A table or a view.
[[nodiscard]] TableDescription DescribeNamed(const Snapshot& snapshot, std::string_view name);

/// `table` need not be in `snapshot`, but any other table that it references is.
[[nodiscard]] TableDescription DescribeDefinition(const TableDefinition& table,
                                                  const Snapshot& snapshot);

/// Every table and view, by name. A view that no longer binds has no columns.
[[nodiscard]] std::vector<TableDescription> DescribeAll(const Snapshot& snapshot);

}  // namespace orrery
