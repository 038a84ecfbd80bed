#include "client/cli/import/versions.h"

#include <fmt/format.h>

#include "client/cli/load/column_matching.h"
#include "client/cli/table_sql.h"
#include "client/sources/counted.h"

namespace orrery::cli {
namespace {

Names AttributesOf(const TableDescription& target, const TableDescription& among) {
  Names names = ColumnNamesOf(among);
  std::erase_if(names, [&](const std::string& name) {
    return name == target.time_key || HasName(target.primary_key, name);
  });
  return names;
}

}  // namespace

std::string InTimeKeyType(const std::string& instant, Type type) {
  return fmt::format(type.dropped_digits > 0 ? fmt::runtime("CAST(date_trunc('second', {}) AS {})")
                                             : fmt::runtime("CAST({} AS {})"),
                     instant, type.ToString());
}

void FillBlankVersions(const ImportSession& session, const ImportedTable& table,
                       const TableDescription& staged) {
  Names blank = AttributesOf(table.target, staged);
  std::erase_if(blank, [&](const auto& name) { return !HasName(table.blank_columns, name); });
  if (!blank.empty()) {
    session.Execute(fmt::format("UPDATE {} h SET {} FROM {} s WHERE {}", StoredRows(table.target),
                                ForEachName(blank, "{0} = s.{0}"), SqlName(staged),
                                ForEachName(table.target.primary_key, "h.{0} = s.{0}", " AND ")));
  }
}

void AddVersions(const ImportSession& session, ImportedTable& table, const TableDescription& staged,
                 const std::string& as_of) {
  const TableDescription& target = table.target;
  const Names attributes = AttributesOf(target, staged);
  const std::string time = QuoteName(target.time_key);
  const Type time_type = ColumnNamed(target, target.time_key)->type;
  const std::string now = InTimeKeyType("now()", time_type);
  const std::string asked =
      as_of.empty() ? now : InTimeKeyType(QuoteText(as_of) + "::timestamptz", time_type);

  // `s` is the source's row, and `l` the latest version of its key.
  const bool is_dated = ColumnNamed(staged, target.time_key) != nullptr;
  const std::string dated =
      is_dated ? "nullif(s." + time + ", 'infinity')" : "NULL::" + time_type.ToString();
  // A version that is yet to come, and that the source has withdrawn, would hide all before it.
  session.Execute(fmt::format(
      "DELETE FROM {0} h USING {1} s WHERE {2} AND h.{3} > greatest({4}, {5}, {6})",
      StoredRows(target), SqlName(staged),
      ForEachName(target.primary_key, "h.{0} = s.{0}", " AND "), time, now, asked, dated));
  Names values;
  std::string differs = fmt::format("l.{0} IS NULL OR {1} > l.{0}", time, dated);
  for (const ColumnDescription& column : target.columns) {
    const std::string name = QuoteName(column.name);
    if (column.name == target.time_key) {
      values.push_back(fmt::format(
          "CASE WHEN l.{0} IS NULL THEN coalesce({3}, '-infinity') WHEN {3} > l.{0} THEN {3} "
          "WHEN {1} {4} l.{0} THEN {1} ELSE greatest({2}, l.{0}) END",
          time, asked, now, dated, is_dated ? ">" : ">="));
    } else if (ColumnNamed(staged, column.name) == nullptr) {
      values.push_back(fmt::format("CASE WHEN l.{} IS NULL THEN {} ELSE l.{} END", time,
                                   column.default_sql.empty() ? "NULL" : column.default_sql, name));
    } else {
      values.push_back("s." + name);
    }
    if (HasName(attributes, column.name)) {
      differs += fmt::format(" OR {} IS DISTINCT FROM {}", Comparable("s." + name, column),
                             Comparable("l." + name, column));
    }
  }
  const std::string latest =
      fmt::format("(SELECT * FROM {} WHERE valid_to = 'infinity') l", StoredRows(target));
  const std::string pairs = fmt::format("{} s LEFT JOIN {} ON {}", SqlName(staged), latest,
                                        ForEachName(target.primary_key, "s.{0} = l.{0}", " AND "));
  TableLoadReport& report = table.report;
  report.inserted = session.Count(fmt::format("{} WHERE l.{} IS NULL", pairs, time));
  const Names replaced = AttributesOf(target, target);
  report.versions = session.Execute(fmt::format(
      "INSERT INTO {} ({}) SELECT {} FROM {} WHERE {} ON CONFLICT ({}, {}) DO {}", SqlName(target),
      ForEachName(ColumnNamesOf(target), "{0}"), fmt::join(values, ", "), pairs, differs,
      ForEachName(target.primary_key, "{0}"), time, ConflictAction(replaced)));
  report.updated = report.versions - report.inserted;
  report.unchanged = report.received - report.versions;

  if (const std::uint64_t ahead =
          session.Count(fmt::format("{} s WHERE {} > now()", SqlName(staged), dated))) {
    table.notes.push_back(fmt::format(
        "{}.{} lies in the future in {}, which will take effect only then. If the source's clock "
        "is in another zone, pass --time-zone.",
        table.label, target.time_key, sources::Counted(ahead, "row")));
  }
}

void ExtendFirstVersions(const ImportSession& session, const ImportedTable& table) {
  const TableDescription& target = table.target;
  if (!table.adds_versions()) {
    return;
  }
  const std::string time = QuoteName(target.time_key);
  const std::string history = StoredRows(target);
  const std::string firsts = fmt::format(
      "(SELECT {0}, min({1}) AS {1} FROM {2} GROUP BY {0} HAVING min({1}) > '-infinity') f",
      ForEachName(target.primary_key, "{0}"), time, history);
  const std::string is_first = fmt::format(
      "{0} AND h.{1} = f.{1}", ForEachName(target.primary_key, "h.{0} = f.{0}", " AND "), time);
  if (table.versioning() == Versioning::kSnapshots) {
    session.Execute(fmt::format("UPDATE {} h SET {} = '-infinity' FROM {} WHERE {}", history, time,
                                firsts, is_first));
    return;
  }
  // The time is one of the source's values, so the version keeps it, and a copy goes before.
  Names others = ColumnNamesOf(target);
  std::erase(others, target.time_key);
  session.Execute(
      fmt::format("INSERT INTO {} ({}, {}) SELECT {}, '-infinity'::{} FROM {} h JOIN {} ON {}",
                  SqlName(target), ForEachName(others, "{0}"), time, ForEachName(others, "h.{0}"),
                  TypeSql(*ColumnNamed(target, target.time_key)), history, firsts, is_first));
}

}  // namespace orrery::cli
