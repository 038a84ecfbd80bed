#pragma once

#include <string>

#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_table.h"

// Each `staged` is a scratch table with one row for each key, and the target's copied columns.

namespace orrery::cli {

/// SQL for `instant` in a time key of `type`. It is never rounded up, to a time that has not come.
[[nodiscard]] std::string InTimeKeyType(const std::string& instant, Type type);

/// Gives all versions of each key the staged values of the table's blank columns, which are the
/// first that were seen.
void FillBlankVersions(const ImportSession& session, const ImportedTable& table,
                       const TableDescription& staged);

/// Adds a version for each staged row that is new or changed, and counts them in the report. A
/// change that brings no later time takes effect at `as_of`, or now if that is empty or lies before
/// the key's latest version.
/// Requires: `table.adds_versions()`.
void AddVersions(const ImportSession& session, ImportedTable& table, const TableDescription& staged,
                 const std::string& as_of);

/// Makes the first version of each key hold for all earlier facts, unless the source has a history
/// of its own.
void ExtendFirstVersions(const ImportSession& session, const ImportedTable& table);

}  // namespace orrery::cli
