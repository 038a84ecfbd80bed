#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"

// The time at which a table's rows see the versioned dimensions that they reference. Each `stored`
// has the tables that it references.

namespace orrery::cli {

/// What `--fact-time` takes for the current version.
inline const std::string kNoFactTime = "none";

struct FactTime {
  /// As a foreign key names it: `column` or `key.column`.
  std::string path;
  const TableDescription* table;
  std::string column;
  /// The key that leads to `table`, or null for the facts' own column.
  const ForeignKeyDescription* through = nullptr;
};

/// Nothing if `path` is no time that the table has or reaches.
[[nodiscard]] std::optional<FactTime> FindFactTime(const TableDescription& table,
                                                   const std::string& path,
                                                   const std::vector<TableDescription>& stored);

/// Gives a time to the foreign keys of `wanted` at the positions `keys` that need one.
/// Throws: RemediableError, if the user named none and none is obvious.
void DateReferences(const ImportCommand& command, const std::vector<TableDescription>& stored,
                    const std::vector<std::size_t>& keys, ImportedTable& table,
                    TableDescription& wanted);

/// Looks for stored rows that match no version because they have no time. They stop the run if
/// nobody chose that time, or it is strict, and are otherwise noted.
void CheckFactTimes(const ImportSession& session, const ImportCommand& command,
                    const std::vector<TableDescription>& stored, ImportedTable& table);

}  // namespace orrery::cli
