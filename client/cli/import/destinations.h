#pragma once

#include <string>
#include <vector>

#include "client/cli/import/import_records.h"
#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"

// Which table of Orrery is the copy of which table of the source.

namespace orrery::cli {

/// What records and messages call a table of the source.
[[nodiscard]] std::string SourceName(const sources::SourceDatabase& database,
                                     const QualifiedName& table);
[[nodiscard]] std::string SourceName(const sources::SourceDatabase& database,
                                     const sources::CatalogTable& table);

/// Adds the views and other derived tables that have a copy, unless the command names its tables.
void ChooseCopiedViews(const ImportSession& session, sources::SourceDatabase& database,
                       const ImportCommand& command, std::vector<sources::CatalogTable>& chosen);

/// Names each target as if Orrery were empty.
void PlaceNewTargets(const ImportCommand& command, std::vector<ImportedTable>& tables);

/// Gives each table its record, what was remembered, and its target as it is, or else the name of
/// a new one. Opens the records, and creates the schemas that they need.
/// Throws: kAlreadyExists, if that would overwrite other rows or ignore a flag.
void FindTargets(const ImportSession& session, ImportRecords& records,
                 sources::SourceDatabase& database, const ImportCommand& command,
                 std::vector<ImportedTable>& tables);

/// Follows the source where it has renamed or dropped a table.
void FollowTableNames(const ImportSession& session, ImportRecords& records,
                      sources::SourceDatabase& database, const ImportCommand& command,
                      std::vector<ImportedTable>& tables);

/// Sets `referenced_copies`, also to what other runs have imported from this database.
void FindReferencedCopies(const ImportSession& session, const ImportRecords& records,
                          const sources::SourceDatabase& database,
                          std::vector<ImportedTable>& tables);
/// The same, only among `tables`.
void FindReferencedCopies(std::vector<ImportedTable>& tables);

}  // namespace orrery::cli
