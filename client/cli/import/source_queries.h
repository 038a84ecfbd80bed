#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "client/cli/import/imported_table.h"
#include "client/cli/load/sort_key.h"

namespace orrery::cli {

[[nodiscard]] std::uint64_t CountRows(const std::shared_ptr<sources::SourceDatabase>& database,
                                      const ImportedTable& table);

/// A sample of each of the table's columns.
[[nodiscard]] std::vector<ColumnSample> SampleColumns(
    const std::shared_ptr<sources::SourceDatabase>& database, const ImportedTable& table);

}  // namespace orrery::cli
