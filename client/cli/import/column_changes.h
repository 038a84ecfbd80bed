#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/import/import_session.h"
#include "client/cli/import/imported_enums.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

struct TypeChange {
  ColumnDescription column;
  /// What follows USING.
  std::string conversion;
};

/// What the source has done to a table's columns and primary key since the last run, by the names
/// of the target.
struct ColumnChanges {
  Names dropped;
  std::vector<TypeChange> retyped;
  std::vector<ColumnDescription> added;
  /// Set if it changes, and then empty for none.
  std::optional<Names> primary_key;

  /// Whether a foreign key that has or reaches this column of `table` must go meanwhile.
  [[nodiscard]] bool Disturbs(const TableDescription& table, const std::string& column) const;
};

/// Also notes in `table` which values are stale or blank. Requires: renamings have been followed.
/// Throws: RemediableError, if following would lose what only Orrery has.
[[nodiscard]] ColumnChanges PlanColumnChanges(const ImportSession& session,
                                              const ImportCommand& command, ImportedEnums& enums,
                                              ImportedTable& table);

/// Requires: the foreign keys that they disturb are gone, and `table.target` shows that.
void ApplyColumnChanges(const ImportSession& session, const ImportCommand& command,
                        const ImportedTable& table, const ColumnChanges& changes);

}  // namespace orrery::cli
