#include "client/cli/import/selected_columns.h"

#include <fmt/format.h>

namespace orrery::cli {

std::string SpelledColumn(const sources::SourceDatabase& database, const ImportedTable& table,
                          const std::string& name) {
  const auto spelling = table.spellings.find(name);
  return spelling != table.spellings.end() ? spelling->second : database.QuoteName(name);
}

std::string SelectedColumn(const sources::SourceDatabase& database, const ImportedTable& table,
                           const std::string& name) {
  const CopiedColumn column{table.FindColumn(name), table.TargetOf(name)};
  const std::string quoted = database.QuoteName(name);
  if (column.is_read_as_json()) {
    return fmt::format("to_jsonb({0}) AS {0}", quoted);
  }
  return table.spellings.contains(name) ? table.spellings.at(name) + " AS " + quoted : quoted;
}

}  // namespace orrery::cli
