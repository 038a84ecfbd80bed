#include "client/cli/import/selected_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

namespace orrery::cli {
namespace {

/// The value that `key.columns[part]` references, as its own table spells it.
std::string ReferencedSpelling(const sources::SourceDatabase& database, const ImportedTable& table,
                               const ForeignKeyDescription& key, std::size_t part) {
  Names matches;
  for (std::size_t i = 0; i < key.columns.size(); ++i) {
    matches.push_back(fmt::format("orrery_key.{} = {}.{}",
                                  database.QuoteName(key.referenced_columns[i]),
                                  table.source.sql_name, database.QuoteName(key.columns[i])));
  }
  return fmt::format("(SELECT orrery_key.{} FROM {}.{} orrery_key WHERE {} LIMIT 1)",
                     database.QuoteName(key.referenced_columns[part]),
                     database.QuoteName(key.referenced_schema),
                     database.QuoteName(key.referenced_table), fmt::join(matches, " AND "));
}

}  // namespace

std::string SelectedColumn(const sources::SourceDatabase& database, const ImportedTable& table,
                           const std::string& name) {
  const CopiedColumn column{table.FindColumn(name), table.TargetOf(name)};
  std::string quoted = database.QuoteName(name);
  if (column.is_read_as_json()) {
    return fmt::format("to_jsonb({0}) AS {0}", quoted);
  }
  // In MySQL 'fr ' may reference 'FR', and here keys join by their bytes. A primary key keeps its
  // own spelling, since that is what other tables take.
  if (database.dialect() == sources::Dialect::kMySql && !column.source->other_comparison.empty() &&
      !HasName(table.target.primary_key, column.target->name)) {
    for (std::size_t i = 0; i < table.referenced_copies.size(); ++i) {
      const ForeignKeyDescription& key = table.keys.foreign_keys[i];
      const std::size_t part = std::ranges::find(key.columns, name) - key.columns.begin();
      if (table.referenced_copies[i] && part < key.columns.size()) {
        return fmt::format("COALESCE({0}, {1}) AS {1}",
                           ReferencedSpelling(database, table, key, part), quoted);
      }
    }
  }
  return quoted;
}

}  // namespace orrery::cli
