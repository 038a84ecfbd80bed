#pragma once

#include <memory>
#include <vector>

#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// Defines the target of each new table, and puts every table after those that it references.
/// `existing` are the tables that Orrery has, which new ones may reference too.
void ProposeStar(const std::shared_ptr<sources::SourceDatabase>& database,
                 const std::vector<TableDescription>& existing, std::vector<ImportedTable>& tables);

}  // namespace orrery::cli
