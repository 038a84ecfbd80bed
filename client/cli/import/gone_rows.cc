#include "client/cli/import/gone_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "client/cli/import/stored_tables.h"
#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

const GoneRows* GoneFrom(const std::vector<GoneRows>& gone, const QualifiedName& table) {
  const auto found = std::ranges::find_if(
      gone, [&](const GoneRows& rows) { return SameName(rows.table.qualified_name(), table); });
  return found == gone.end() ? nullptr : &*found;
}

/// Takes out of `targets` what `key` references from the rows of `referrer` that stay.
bool SpareReferenced(const ImportSession& session, const TableDescription& referrer,
                     const GoneRows* leaving, const ForeignKeyDescription& key,
                     const GoneRows& targets) {
  std::string staying = StoredRows(referrer) + " r";
  if (leaving != nullptr) {
    staying +=
        fmt::format(" WHERE NOT EXISTS (SELECT 1 FROM {} x WHERE {})", SqlName(leaving->keys),
                    ForEachName(referrer.primary_key, "x.{0} = r.{0}", " AND "));
  }
  const Names& primary_key = targets.table.primary_key;
  return session.Execute(fmt::format(
             "DELETE FROM {} g USING (SELECT DISTINCT {} FROM {}) AS used ({}) WHERE {}",
             SqlName(targets.keys), ForEachName(key.columns, "r.{0}"), staying,
             ForEachName(primary_key, "{0}"),
             ForEachName(primary_key, "g.{0} = used.{0}", " AND "))) > 0;
}

}  // namespace

void DeleteGoneRows(const ImportSession& session, std::vector<GoneRows>& gone) {
  if (gone.empty()) {
    return;
  }
  for (GoneRows& rows : gone) {
    rows.referenced = session.Count(SqlName(rows.keys));
  }
  // A row that is spared may reference others in its turn, so its table is looked at again.
  const std::vector<TableDescription> tables = session.Tables();
  std::set<const TableDescription*> pending;
  for (const TableDescription& table : tables) {
    pending.insert(&table);
  }
  while (!pending.empty()) {
    const TableDescription& referrer = *pending.extract(pending.begin()).value();
    for (const ForeignKeyDescription& key : referrer.foreign_keys) {
      const GoneRows* targets = GoneFrom(gone, key.target());
      if (targets != nullptr &&
          SpareReferenced(session, referrer, GoneFrom(gone, referrer.qualified_name()), key,
                          *targets)) {
        pending.insert(TableNamed(tables, key.target()));
      }
    }
  }
  for (GoneRows& rows : gone) {
    rows.deleted = session.Count(SqlName(rows.keys));
    rows.referenced -= rows.deleted;
    if (rows.deleted > 0) {
      session.Execute(fmt::format("DELETE FROM {} t USING {} g WHERE {}", StoredRows(rows.table),
                                  SqlName(rows.keys),
                                  ForEachName(rows.table.primary_key, "t.{0} = g.{0}", " AND ")));
    }
    session.Drop(rows.keys);
  }
}

}  // namespace orrery::cli
