#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "client/cli/import/imported_table.h"
#include "client/cli/load/sort_key.h"
#include "proto/types/batch.h"

namespace orrery::cli {

/// The whole of a small result, whose columns have `types`.
[[nodiscard]] Batch ReadSource(const std::shared_ptr<sources::SourceDatabase>& database,
                               const std::string& query, const std::vector<Type>& types);

[[nodiscard]] std::uint64_t CountRows(const std::shared_ptr<sources::SourceDatabase>& database,
                                      const ImportedTable& table);

/// Whether two rows of the source have the same values in `columns`.
[[nodiscard]] bool HasRepeats(sources::SourceDatabase& database, const ImportedTable& table,
                              const Names& columns);

/// A sample of each of the table's columns.
[[nodiscard]] std::vector<ColumnSample> SampleColumns(
    const std::shared_ptr<sources::SourceDatabase>& database, const ImportedTable& table);

[[nodiscard]] bool HasRows(sources::SourceDatabase& database, const std::string& query);

}  // namespace orrery::cli
