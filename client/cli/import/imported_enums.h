#pragma once

#include <string>
#include <vector>

#include "client/cli/connection.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// Gives the source's enums to the columns that are to be created, and to those of `existing` that
/// have them already, which the server describes as text. `connection` is null in a dry run.
///
/// Returns the statements that create those types, or add the labels that they lack.
/// Throws: kAlreadyExists, if a type of the same name has its labels in another order.
[[nodiscard]] std::vector<std::string> AdoptEnums(const Connection* connection,
                                                  std::vector<TableDescription>& existing,
                                                  std::vector<ImportedTable>& tables);

}  // namespace orrery::cli
