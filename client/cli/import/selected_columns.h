#pragma once

#include <string>

#include "client/cli/import/imported_table.h"
#include "client/sources/database/source_database.h"

namespace orrery::cli {

/// What the expressions below, and those of `ImportedTable::spellings`, call the table's row.
inline constexpr const char* kSourceRow = "orrery_row";

/// The value to store for the column `name`.
[[nodiscard]] std::string SpelledColumn(const sources::SourceDatabase& database,
                                        const ImportedTable& table, const std::string& name);

/// What reads the column `name` in a SELECT, and is called the same.
[[nodiscard]] std::string SelectedColumn(const sources::SourceDatabase& database,
                                         const ImportedTable& table, const std::string& name);

}  // namespace orrery::cli
