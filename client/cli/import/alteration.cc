#include "client/cli/import/alteration.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/cli/import/remedy.h"
#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

/// Drops the views that stand in the way of `sql`, runs the import, and makes those again that
/// still can be. Nothing if `sql` is refused for another reason.
Remedy AroundViews(const ImportSession& session, const ImportCommand& command,
                   const std::string& sql) {
  const std::vector<TableDescription> before = session.Tables();
  Names drops;
  while (const std::optional<Error> refusal = session.Try(sql)) {
    const std::vector<TableDescription> remaining = session.Tables();
    const auto view = std::ranges::find_if(remaining, [&](const TableDescription& other) {
      return other.kind == RelationKind::kView &&
             absl::StrContains(refusal->what(), "View \"" + other.qualified_name().Label() + "\"");
    });
    if (view == remaining.end()) {
      return {};
    }
    drops.push_back(fmt::format("DROP {} {} CASCADE", SqlKind(*view), SqlName(*view)));
    session.Execute(drops.back());
  }
  Remedy remedy = SqlThenImport(command, fmt::format("{}", fmt::join(drops, "; ")));
  // One view may read another, so each round makes those that it can.
  for (std::size_t size = 0; size != remedy.size();) {
    size = remedy.size();
    const std::vector<TableDescription> remaining = session.Tables();
    for (const TableDescription& view : before) {
      if (TableNamed(remaining, view.qualified_name()) == nullptr &&
          !session.Try(Definition(view))) {
        remedy.push_back(SqlCommandLine(command, Definition(view)));
      }
    }
  }
  return remedy;
}

}  // namespace

std::string AlterTableSql(const TableDescription& table, const Names& actions) {
  return fmt::format("ALTER TABLE {} {}", SqlName(table), fmt::join(actions, ", "));
}

void AlterTable(const ImportSession& session, const ImportCommand& command,
                const TableDescription& table, const Names& actions) {
  if (actions.empty()) {
    return;
  }
  const std::string sql = AlterTableSql(table, actions);
  const std::optional<Error> refusal = session.Try(sql);
  if (!refusal) {
    PrintStatement(sql);
    return;
  }
  const std::string cause =
      fmt::format("The source has changed, and following it takes {}. {}", sql, refusal->what());
  if (Remedy remedy = AroundViews(session, command, sql); !remedy.empty()) {
    Stop(refusal->code(), cause, {std::move(remedy)});
  }
  Stop(refusal->code(),
       cause + " Make that change yourself, or drop the table with its views and copy it anew:",
       {SqlThenImport(command, "DROP TABLE " + SqlName(table) + " CASCADE")});
}

Names DropKeyActions(const ImportSession& session, const TableDescription& table,
                     const Names& columns, bool is_foreign) {
  std::map<std::string, Names> keys;
  for (const Names& row : session.Rows(fmt::format(
           "SELECT constraint_name, column_name FROM information_schema.key_column_usage JOIN "
           "information_schema.table_constraints USING (table_schema, table_name, constraint_name) "
           "WHERE table_schema = {} AND table_name = {} AND constraint_type = '{} KEY' ORDER BY "
           "ordinal_position",
           QuoteText(table.schema), QuoteText(table.name), is_foreign ? "FOREIGN" : "PRIMARY"))) {
    keys[row[0]].push_back(row[1]);
  }
  Names actions;
  for (const auto& [name, own] : keys) {
    if (SameNames(own, columns)) {
      actions.push_back("DROP CONSTRAINT " + QuoteName(name));
    }
  }
  return actions;
}

std::string TryCastSql(const ImportSession& session, const std::string& value,
                       const std::string& from_type, const std::string& type) {
  const bool lacks_cast =
      session.Try(fmt::format("SELECT TRY_CAST(NULL::{} AS {})", from_type, type)).has_value();
  return fmt::format("TRY_CAST({}{} AS {})", value, lacks_cast ? "::text" : "", type);
}

}  // namespace orrery::cli
