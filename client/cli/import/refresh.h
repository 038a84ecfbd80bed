#pragma once

#include <memory>
#include <vector>

#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// Brings the rows of each table that has `was_read` up to date. Fills in its report, and the
/// summaries and counts of its record.
///
/// Throws: RemediableError, if rows have gone from a table that has a watermark, and nobody has
/// said what that means.
void RefreshRows(const ImportSession& session,
                 const std::shared_ptr<sources::SourceDatabase>& database,
                 const ImportCommand& command, std::vector<ImportedTable>& tables);

}  // namespace orrery::cli
