#include "client/cli/import/renamed_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

/// From the recorded label to the new one.
using Relabelings = std::map<std::string, std::string>;

/// No label of PostgreSQL's is this long.
constexpr int kPlaceholderBytes = 64;

Relabelings RenamedLabels(const RecordedColumn& old, const sources::SourceEnum& now) {
  Relabelings renamed;
  for (std::size_t i = 0; i < std::min(old.labels.size(), old.label_ids.size()); ++i) {
    const std::size_t place =
        std::ranges::find(now.label_ids, old.label_ids[i]) - now.label_ids.begin();
    if (place < now.labels.size() && now.labels[place] != old.labels[i]) {
      renamed[old.labels[i]] = now.labels[place];
    }
  }
  return renamed;
}

std::string RelabeledSql(const ColumnDescription& column, const Relabelings& renamed) {
  const std::string name = QuoteName(column.name);
  if (!column.type.is_array()) {
    std::string cases;
    for (const auto& [from, to] : renamed) {
      cases += fmt::format(" WHEN {} THEN {}", QuoteText(from), QuoteText(to));
    }
    return fmt::format("CASE {0}::text{1} ELSE {0}::text END", name, cases);
  }
  // In two rounds, since labels may have traded names.
  std::string sql = name + "::text[]";
  for (const bool is_first : {true, false}) {
    for (const auto& [from, to] : renamed) {
      const std::string placeholder = std::string(kPlaceholderBytes, '_') + from;
      sql = fmt::format("array_replace({}, {}, {})", sql, QuoteText(is_first ? from : placeholder),
                        QuoteText(is_first ? placeholder : to));
    }
  }
  return sql;
}

bool IsInSomeKey(const TableDescription& table, const std::string& column) {
  return HasName(table.primary_key, column) ||
         std::ranges::any_of(table.foreign_keys,
                             [&](const auto& key) { return HasName(key.columns, column); });
}

}  // namespace

void FollowRenamedLabels(const ImportSession& session, const ImportedTable& table) {
  // The ids of a database that has moved mean nothing.
  if (!table.record.definition || table.record.definition->id == 0 || !table.outlives_source()) {
    return;
  }
  for (const RecordedColumn& old : table.record.definition->columns) {
    const sources::ResultColumn* source = table.FindColumn(old.name);
    const ColumnDescription* stored = table.TargetOf(old.name);
    if (source == nullptr || !source->enum_type || stored == nullptr ||
        !stored->type.element().is_string() || IsInSomeKey(table.target, stored->name)) {
      continue;
    }
    if (const Relabelings renamed = RenamedLabels(old, *source->enum_type); !renamed.empty()) {
      const std::string sql =
          fmt::format("UPDATE {} SET {} = CAST({} AS {})", StoredRows(table.target),
                      QuoteName(stored->name), RelabeledSql(*stored, renamed), TypeSql(*stored));
      // An enum that the import does not keep up may lack the label. The later steps say so.
      if (!session.Try(sql)) {
        PrintStatement(sql);
      }
    }
  }
}

}  // namespace orrery::cli
