#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "client/cli/connection.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

struct ImportScope {
  /// Reads past no watermark, and forgets the summaries, since the caller changes rows too.
  bool reads_whole = false;
  /// The `sql_name` of tables whose rows are current, and NULL in any column that is new. They are
  /// read only if they are redefined.
  std::set<std::string> current_tables;
};

/// Makes the copies of `chosen` equal to the source, definitions and rows, and prints the
/// definitions that change. Returns the tables, each after those that it references.
///
/// Requires: `database` has begun a snapshot of them, and `connection` a transaction.
/// Throws: Error, after which that transaction must not be committed.
std::vector<ImportedTable> ImportTables(const Connection& connection,
                                        const std::shared_ptr<sources::SourceDatabase>& database,
                                        const std::vector<sources::CatalogTable>& chosen,
                                        const ImportCommand& command,
                                        const ImportScope& scope = {});

/// The same tables with their targets and records as they are, before any change is followed.
/// Requires: the same.
[[nodiscard]] std::vector<ImportedTable> FindCopies(
    const Connection& connection, sources::SourceDatabase& database,
    const std::vector<sources::CatalogTable>& chosen, const ImportCommand& command);

/// Prints the script that would create them in an empty Orrery.
void PrintProposal(const std::shared_ptr<sources::SourceDatabase>& database,
                   const std::vector<sources::CatalogTable>& chosen, const ImportCommand& command);

/// Says what happened to the rows.
void ReportImport(const std::vector<ImportedTable>& tables, double seconds);

}  // namespace orrery::cli
