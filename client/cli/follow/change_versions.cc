#include "client/cli/follow/change_versions.h"

#include <fmt/format.h>

#include "client/cli/import/versions.h"
#include "client/cli/load/column_matching.h"
#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

// Each key's latest version goes before its changes, with the sequence -1. No change is dated
// before the one that it follows, and of several with one time the last counts.
constexpr const char* kVersionsSql = R"(
  INSERT INTO {table} ({columns}, {time})
  SELECT DISTINCT ON ({key}, orrery_from) {columns}, orrery_from FROM (
    SELECT *, max(orrery_asked) OVER (PARTITION BY {key} ORDER BY {sequence}) AS orrery_from FROM (
      SELECT {carried}, {sequence},
             CASE WHEN lag({sequence}) OVER w IS NULL THEN coalesce({time}, '-infinity')
                  WHEN {moves_on} THEN {time} ELSE {committed} END AS orrery_asked,
             lag({sequence}) OVER w IS NULL OR {moves_on}{differs} AS orrery_differs
      FROM (SELECT {columns}, {time}, -1 AS {sequence}, NULL::timestamptz AS {commit_time}
            FROM {latest} l WHERE EXISTS (SELECT 1 FROM {fresh} f WHERE {same_key})
            UNION ALL
            SELECT {brought}, {sequence}, {commit_time} FROM {fresh}) states
      WINDOW w AS (PARTITION BY {key} ORDER BY {sequence})) steps
    WHERE orrery_differs) versions
  WHERE {sequence} >= 0 ORDER BY {key}, orrery_from, {sequence} DESC
  ON CONFLICT ({key}, {time}) DO {action})";

}  // namespace

void AddCommittedVersions(const ImportSession& session, const StagedChanges& staged) {
  const ImportedTable& table = staged.table().imported();
  const TableDescription& target = table.target;
  const Names copied = staged.Columns();
  Names columns = ColumnNamesOf(target);
  std::erase(columns, target.time_key);
  const auto brought_sql = [&](const std::string& name) {
    return HasName(copied, name) ? QuoteName(name) : "NULL::" + TypeSql(*ColumnNamed(target, name));
  };

  Names brought;
  Names carried;
  Names attributes;
  std::string differs;
  for (const std::string& name : columns) {
    brought.push_back(brought_sql(name));
    carried.push_back(HasName(copied, name)
                          ? QuoteName(name)
                          : ForEachName({name}, "first_value({0}) OVER w AS {0}"));
    if (HasName(copied, name) && !HasName(target.primary_key, name)) {
      attributes.push_back(name);
      differs += fmt::format(" OR {0} IS DISTINCT FROM lag({0}) OVER w",
                             Comparable(QuoteName(name), *ColumnNamed(target, name)));
    }
  }
  // A version from infinity would never take effect.
  brought.push_back(fmt::format("nullif({}, 'infinity')", brought_sql(target.time_key)));

  const std::string time = QuoteName(target.time_key);
  session.Execute(fmt::format(
      fmt::runtime(kVersionsSql), fmt::arg("table", SqlName(target)),
      fmt::arg("columns", ForEachName(columns, "{0}")), fmt::arg("time", time),
      fmt::arg("key", ForEachName(target.primary_key, "{0}")),
      fmt::arg("sequence", kSequenceColumn), fmt::arg("commit_time", kCommitTimeColumn),
      fmt::arg("carried", fmt::format("{}", fmt::join(carried, ", "))),
      fmt::arg("moves_on", fmt::format("{0} > max({0}) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING "
                                       "AND 1 PRECEDING)",
                                       time)),
      fmt::arg("committed",
               InTimeKeyType(kCommitTimeColumn, ColumnNamed(target, target.time_key)->type)),
      fmt::arg("differs", differs), fmt::arg("latest", staged.LatestRows()),
      fmt::arg("fresh", SqlName(*staged.fresh())),
      fmt::arg("same_key", ForEachName(target.primary_key, "f.{0} = l.{0}", " AND ")),
      fmt::arg("brought", fmt::format("{}", fmt::join(brought, ", "))),
      fmt::arg("action", ConflictAction(attributes))));
  if (table.versioning() != Versioning::kDated) {
    return;
  }
  ExtendFirstVersions(session, table);
  const std::string horizon = InTimeKeyType(fmt::format("greatest(now(), f.{})", kCommitTimeColumn),
                                            ColumnNamed(target, target.time_key)->type);
  if (session.Count(fmt::format("{} h JOIN {} f ON {} WHERE NOT f.{} AND h.{} > greatest({}, f.{})",
                                StoredRows(target), SqlName(*staged.fresh()),
                                ForEachName(target.primary_key, "f.{0} = h.{0}", " AND "),
                                kIsPastColumn, time, horizon, time)) > 0) {
    staged.table().GiveUp("The source has withdrawn a version that was yet to take effect.");
  }
}

}  // namespace orrery::cli
