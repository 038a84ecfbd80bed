#pragma once

#include <string>

#include "client/cli/import/imported_table.h"
#include "client/sources/database/source_database.h"

namespace orrery::cli {

/// What reads the column `name` in a SELECT from the table's `sql_name`, and is called the same.
[[nodiscard]] std::string SelectedColumn(const sources::SourceDatabase& database,
                                         const ImportedTable& table, const std::string& name);

}  // namespace orrery::cli
