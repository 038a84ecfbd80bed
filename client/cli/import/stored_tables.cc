#include "client/cli/import/stored_tables.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>

#include "client/cli/table_sql.h"

namespace orrery::cli {

bool SameName(const std::string& left, const std::string& right) {
  return absl::EqualsIgnoreCase(left, right);
}

bool SameName(const QualifiedName& left, const QualifiedName& right) {
  return SameName(left.name, right.name) && SameName(left.schema, right.schema);
}

bool SameNames(const Names& left, const Names& right) {
  return std::ranges::equal(
      left, right, [](const std::string& a, const std::string& b) { return SameName(a, b); });
}

bool HasName(const Names& names, const std::string& name) {
  return std::ranges::any_of(names,
                             [&](const std::string& other) { return SameName(other, name); });
}

const TableDescription* TableNamed(const std::vector<TableDescription>& tables,
                                   const QualifiedName& name) {
  const auto found = std::ranges::find_if(tables, [&](const TableDescription& table) {
    return SameName(table.name, name.name) && SameName(table.schema, name.schema);
  });
  return found == tables.end() ? nullptr : &*found;
}

const ColumnDescription* ColumnNamed(const TableDescription& table, const std::string& name) {
  const auto found = std::ranges::find_if(
      table.columns, [&](const ColumnDescription& column) { return SameName(column.name, name); });
  return found == table.columns.end() ? nullptr : &*found;
}

std::string TypeSql(const ColumnDescription& column) {
  return column.enum_sql.empty() ? column.type.ToString() : column.enum_sql;
}

std::string Comparable(const std::string& value, const ColumnDescription& column) {
  return column.type.has_synonyms() || column.type.element().is_json() ? value + "::text" : value;
}

std::string StoredRows(const TableDescription& table) {
  return table.time_key.empty() ? SqlName(table)
                                : QualifiedName{table.schema, table.name + "_history"}.Quoted();
}

std::string ForEachName(const Names& names, std::string_view pattern, std::string_view separator) {
  Names items;
  for (const std::string& name : names) {
    items.push_back(fmt::format(fmt::runtime(pattern), QuoteName(name)));
  }
  return fmt::format("{}", fmt::join(items, separator));
}

std::string ConflictAction(const Names& replaced) {
  return replaced.empty() ? "NOTHING" : "UPDATE SET " + ForEachName(replaced, "{0} = excluded.{0}");
}

}  // namespace orrery::cli
