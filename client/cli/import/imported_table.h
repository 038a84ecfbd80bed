#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/import/import_records.h"
#include "client/cli/import/stored_tables.h"
#include "client/cli/options.h"
#include "client/sources/database/source_database.h"
#include "proto/types/load.h"
#include "proto/types/table_description.h"

namespace orrery::cli {

/// Where the versions of a table get their times.
enum class Versioning {
  kNone,
  kSnapshots,  ///< From the run that sees a change, since the source lacks the time key.
  kDated,      ///< From a column that says when the source's one row for the key last changed.
  kHistory,    ///< From the source's own key: it has a row for each version.
};

/// A column that is read, and where it goes.
struct CopiedColumn {
  const sources::ResultColumn* source;
  const ColumnDescription* target;

  /// Only PostgreSQL has arrays, and only as JSON can they have several dimensions here.
  [[nodiscard]] bool is_read_as_json() const {
    return source->type && source->type->is_array() && target->type.is_json();
  }
};

/// A foreign key with a column that the source may spell otherwise than the row that it references.
struct LooseReference {
  /// As in the source. The other names are those of the copies.
  std::string column;
  Names stored_columns;
  QualifiedName referenced;
  Names referenced_columns;
  /// The primary key tells apart spellings that this key does not.
  bool may_merge_rows = false;
  /// Asks the source for rows that would not join. Empty if there can be none.
  std::string conflicts_sql;
};

/// One table of the source, and what becomes of it.
struct ImportedTable {
  sources::CatalogTable source;
  /// What flags and messages call it.
  std::string label;
  std::vector<sources::ResultColumn> columns;
  /// A unique key that cannot be NULL stands in for a missing primary key.
  sources::TableKeys keys;

  /// What the user asks for, now or earlier. Columns are spelled as in the source, if it has them.
  std::string watermark;
  std::string time_key;
  std::string fact_time;
  Deletes deletes = Deletes::kUndecided;
  bool must_be_dimension = false;
  bool discards = false;
  bool invalid_as_null = false;

  /// The table in Orrery: found there, or else proposed.
  TableDescription target;
  bool is_new = true;
  /// What the last run left. Its source is empty if there was none.
  ImportRecord record;
  /// Beside `keys.foreign_keys`: the copy of each referenced table, if it has one.
  std::vector<std::optional<QualifiedName>> referenced_copies;
  std::vector<LooseReference> loose_keys;
  /// For the source's columns of those keys, the expression that gives the value to store.
  std::map<std::string, std::string> spellings;
  /// Each `key.column` that is NOT NULL in a referenced table of this run.
  Names required_paths;
  bool infers_time = false;
  /// The source was found to have several versions of one key, though its keys do not say so.
  bool repeats_keys = false;
  /// The stored values may be stale in rows that the source has not reported as changed.
  bool is_redefined = false;
  /// Columns of the target whose stored values say nothing about the source.
  Names blank_columns;

  bool was_read = false;
  TableLoadReport report;
  /// For the user, with the proposal if the table is new, and else with the report.
  Names notes;

  /// Ignores case. Null if there is no such column.
  [[nodiscard]] const sources::ResultColumn* FindColumn(const std::string& name) const;
  /// Where a column of the source goes. Null if the target leaves it out.
  [[nodiscard]] const ColumnDescription* TargetOf(const std::string& name) const;
  /// The same for several. Empty if one is left out.
  [[nodiscard]] Names TargetsOf(const Names& names) const;
  [[nodiscard]] std::vector<CopiedColumn> CopiedColumns() const;

  /// The source's columns that tell stored rows apart, where none is NULL. Empty if none do.
  [[nodiscard]] Names RowKey() const;
  /// Whether a load replaces a stored row that has the same `RowKey`.
  [[nodiscard]] bool is_keyed() const;
  /// Whether the source declares that the target's primary key is unique there too.
  [[nodiscard]] bool HasUniqueKey() const;
  [[nodiscard]] Versioning versioning() const;
  /// Whether Orrery keeps a history that the source does not.
  [[nodiscard]] bool adds_versions() const;
  /// Whether Orrery may hold rows or versions that the source cannot give again.
  [[nodiscard]] bool outlives_source() const;
};

/// The tables that `command` names, or else all of its schemas.
/// Throws: Error, if a name does not fit the source.
[[nodiscard]] std::vector<sources::CatalogTable> ChooseTables(sources::SourceDatabase& database,
                                                              const ImportCommand& command);

/// Reads their definitions, applies the command's flags, and puts every table after those that it
/// references. Throws: Error, if a flag does not fit the source.
[[nodiscard]] std::vector<ImportedTable> DescribeTables(
    sources::SourceDatabase& database, const std::vector<sources::CatalogTable>& chosen,
    const ImportCommand& command);

/// What a column becomes if the user says nothing. An enum is text here.
[[nodiscard]] ColumnDescription ProposedColumn(const sources::ResultColumn& column);
[[nodiscard]] RecordedColumn RecordOf(const sources::ResultColumn& column);

}  // namespace orrery::cli
