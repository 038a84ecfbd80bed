#pragma once

#include <string>

#include "client/cli/import/import_session.h"
#include "client/cli/import/stored_tables.h"
#include "client/cli/options.h"

namespace orrery::cli {

[[nodiscard]] std::string AlterTableSql(const TableDescription& table, const Names& actions);

/// Runs ALTER TABLE and prints it, unless there are no actions.
/// Throws: RemediableError, if Orrery refuses it.
void AlterTable(const ImportSession& session, const ImportCommand& command,
                const TableDescription& table, const Names& actions);

/// The action that drops each primary key, or each foreign key, of just these columns.
[[nodiscard]] Names DropKeyActions(const ImportSession& session, const TableDescription& table,
                                   const Names& columns, bool is_foreign);

/// An expression that converts a stored column to `type`, with NULL for a value that does not fit.
[[nodiscard]] std::string TryCastSql(const ImportSession& session, const std::string& value,
                                     const std::string& from_type, const std::string& type);

}  // namespace orrery::cli
