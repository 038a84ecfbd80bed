#pragma once

#include <string>
#include <vector>

#include "client/cli/options.h"
#include "client/sources/database/source_database.h"
#include "proto/types/table_description.h"

namespace orrery::cli {

/// One table of the source, and what becomes of it.
struct ImportedTable {
  sources::CatalogTable source;
  std::vector<sources::ResultColumn> columns;
  sources::TableKeys keys;

  /// What the user asks for. Columns are spelled as in the source, if it has them.
  std::string watermark;
  std::string time_key;
  bool must_be_dimension = false;

  /// The table in Orrery: found there, or else proposed.
  TableDescription target;
  bool is_new = true;
  std::vector<std::string> notes;

  /// Ignores case. Null if there is no such column.
  [[nodiscard]] const sources::ResultColumn* FindColumn(const std::string& name) const;
};

/// The tables that `command` names, or else all of the schema, with its flags applied.
/// Throws: Error, if a name or a flag does not fit the source.
[[nodiscard]] std::vector<ImportedTable> ChooseTables(sources::SourceDatabase& database,
                                                      const ImportCommand& command);

}  // namespace orrery::cli
