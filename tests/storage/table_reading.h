#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "storage/table/snapshot.h"

namespace orrery::test {

/// Values as text. A NULL is `NULL`.
using Row = std::vector<std::string>;
using Rows = std::vector<Row>;
/// The sorted rows of each table.
using Contents = std::map<std::string, Rows>;

/// The live rows by their ids. On the way it checks what storage promises the scan: order, bounds,
/// ordinals, parents and versions.
[[nodiscard]] std::map<std::int64_t, Row> ReadRowsById(const Snapshot& snapshot,
                                                       const std::string& table);
/// Sorted.
[[nodiscard]] Rows ReadRows(const Snapshot& snapshot, const std::string& table);
[[nodiscard]] Contents ReadContents(const Snapshot& snapshot);

}  // namespace orrery::test
