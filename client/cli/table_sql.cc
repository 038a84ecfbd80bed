#include "client/cli/table_sql.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "client/cli/terminal/display_text.h"

namespace orrery::cli {
namespace {

/// The keywords of PostgreSQL that cannot name a column.
constexpr std::string_view kReserved =
    " all analyse analyze and any array as asc asymmetric authorization binary both case cast check"
    " collate collation column concurrently constraint create cross current_catalog current_date"
    " current_role current_schema current_time current_timestamp current_user default deferrable"
    " desc distinct do else end except false fetch for foreign freeze from full grant group having"
    " ilike in initially inner intersect into is isnull join lateral leading left like limit"
    " localtime localtimestamp natural not notnull null offset on only or order outer overlaps"
    " placing primary references returning right select session_user similar some symmetric table"
    " tablesample then to trailing true union unique user using variadic verbose when where window"
    " with ";

std::string NameList(const std::vector<std::string>& names) {
  std::vector<std::string> quoted(names.size());
  std::ranges::transform(names, quoted.begin(), QuoteName);
  return fmt::format("{}", fmt::join(quoted, ", "));
}

std::string QuoteParts(const QualifiedName& name) {
  return (name.schema.empty() ? "" : QuoteName(name.schema) + ".") + QuoteName(name.name);
}

/// What a definition calls a table that it references. Only `public` goes without saying.
std::string TargetName(const std::string& schema, const std::string& name) {
  return QuoteParts({schema == kDefaultSchema ? "" : schema, name});
}

std::string Comments(const TableDescription& table) {
  std::string sql;
  if (!table.comment.empty()) {
    sql += fmt::format("\nCOMMENT ON {} {} IS {};", SqlKind(table), SqlName(table),
                       QuoteText(table.comment));
  }
  for (const ColumnDescription& column : table.columns) {
    if (!column.comment.empty()) {
      sql += fmt::format("\nCOMMENT ON COLUMN {}.{} IS {};", SqlName(table), QuoteName(column.name),
                         QuoteText(column.comment));
    }
  }
  return sql;
}

}  // namespace

std::string ForeignKeySql(const ForeignKeyDescription& key) {
  std::vector<std::string> columns = key.columns;
  if (!key.time_column.empty()) {
    columns.push_back(key.time_column);
  }
  std::string sql = fmt::format("FOREIGN KEY ({}) REFERENCES {}", NameList(columns),
                                TargetName(key.referenced_schema, key.referenced_table));
  if (key.referenced_columns.size() == columns.size()) {
    sql += fmt::format(" ({})", NameList(key.referenced_columns));
  }
  return sql;
}

std::string QuoteText(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"'", "''"}}) + "'";
}

std::string QuoteName(std::string_view name) {
  const std::string text(name);
  const bool plain =
      !name.empty() && !absl::ascii_isdigit(name.front()) &&
      std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; }) &&
      kReserved.find(" " + absl::AsciiStrToLower(text) + " ") == std::string_view::npos;
  return plain ? text : "\"" + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + "\"";
}

std::string SqlName(const TableDescription& table) {
  return QuoteParts(
      {table.is_visible && table.schema == kDefaultSchema ? "" : table.schema, table.name});
}

std::string_view SqlKind(const TableDescription& table) {
  if (table.kind != RelationKind::kView) {
    return "TABLE";
  }
  return table.is_materialized ? "MATERIALIZED VIEW" : "VIEW";
}

std::string RequestName(const TableDescription& table) {
  return table.is_visible ? table.name : table.qualified_name().Quoted();
}

bool IsCalled(const TableDescription& table, const std::string& name) {
  const std::optional<QualifiedName> parts = ParseQualifiedName(name);
  return (table.is_visible && absl::EqualsIgnoreCase(table.name, name)) ||
         (parts && parts->Folded() == table.qualified_name().Folded());
}

std::string Definition(const TableDescription& table) {
  // A caller who may not read a view's text gets its columns.
  if (table.kind == RelationKind::kView && !table.view_sql.empty()) {
    return fmt::format("CREATE {} {} AS {}", SqlKind(table), SqlName(table), table.view_sql);
  }
  std::vector<std::string> items;
  for (const ColumnDescription& column : table.columns) {
    const bool in_key = std::ranges::count(table.primary_key, column.name) > 0;
    items.push_back(
        fmt::format("{} {}{}{}", QuoteName(column.name),
                    column.enum_sql.empty() ? column.type.ToString() : column.enum_sql,
                    column.nullable || in_key ? "" : " NOT NULL",
                    column.default_sql.empty() ? "" : " DEFAULT " + column.default_sql));
  }
  if (!table.primary_key.empty()) {
    items.push_back(fmt::format("PRIMARY KEY ({})", NameList(table.primary_key)));
  }
  for (const ForeignKeyDescription& key : table.foreign_keys) {
    items.push_back(ForeignKeySql(key));
  }
  for (const ConstraintDescription& constraint : table.constraints) {
    if (!constraint.is_index) {
      items.push_back(fmt::format("CONSTRAINT {} {}", QuoteName(constraint.name), constraint.sql));
    }
  }
  std::vector<std::string> settings;
  const auto set = [&](std::string_view setting, const std::vector<std::string>& names) {
    if (!names.empty() && !names.front().empty()) {
      settings.push_back(fmt::format("{} = {}", setting, QuoteText(NameList(names))));
    }
  };
  set("sort_key", table.sort_key);
  set("time_key", {table.time_key});
  if (!table.parent.empty()) {
    settings.push_back("parent = " + QuoteText(TargetName(table.parent_schema, table.parent)));
  }
  if (!table.retention.empty()) {
    settings.push_back(fmt::format("retention = '{}'", table.retention));
  }
  return fmt::format("CREATE {} {} (\n  {}\n){}", SqlKind(table), SqlName(table),
                     fmt::join(items, ",\n  "),
                     settings.empty() ? "" : fmt::format(" WITH ({})", fmt::join(settings, ", ")));
}

std::string PrintableDefinition(const TableDescription& table) {
  std::string sql = Definition(table) + ";";
  for (const ConstraintDescription& index : table.constraints) {
    if (index.is_index) {
      sql += fmt::format("\nCREATE {}INDEX {} ON {} {};", index.is_unique ? "UNIQUE " : "",
                         QuoteName(index.name), SqlName(table), index.sql);
    }
  }
  std::string text;
  sql += Comments(table);
  for (const absl::string_view line : absl::StrSplit(sql, '\n')) {
    text += Printable({line.data(), line.size()}) + "\n";
  }
  return text;
}

}  // namespace orrery::cli
