#include "client/cli/import/refresh.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "client/cli/import/remedy.h"
#include "client/cli/import/table_refresh.h"
#include "client/sources/counted.h"

namespace orrery::cli {
namespace {

void AskAboutDeletes(const ImportCommand& command, const std::vector<ImportedTable>& tables,
                     const std::deque<TableRefresh>& refreshes) {
  Names losses;
  Names labels;
  for (const TableRefresh& refresh : refreshes) {
    if (refresh.unexplained_rows() > 0) {
      const ImportedTable& table = refresh.table();
      labels.push_back(table.label);
      losses.push_back(fmt::format(
          "{} of {}{}", sources::Counted(refresh.unexplained_rows(), "row"), table.label,
          table.RowKey().empty() ? " (which has no key, so a changed row counts too)" : ""));
    }
  }
  if (losses.empty()) {
    return;
  }
  // The flag alone answers for every table, also those that are not in question.
  const bool others_have_watermarks = std::ranges::any_of(tables, [&](const ImportedTable& table) {
    return !table.watermark.empty() && !HasName(labels, table.label);
  });
  const auto answer = [&](const std::string& word) {
    std::vector<Argument> flags;
    for (const std::string& label : labels) {
      flags.push_back({"--deletes", fmt::format("{}={}", label, word)});
    }
    return Remedy{ImportAgain(
        command, others_have_watermarks ? flags : std::vector<Argument>{{"--deletes", word}})};
  };
  Stop(ErrorCode::kConflict,
       fmt::format("The source no longer has {}. If such rows are deleted, pass --deletes mirror. "
                   "If they are archived, and should stay here, pass --deletes keep. The answer is "
                   "remembered:",
                   fmt::join(losses, " and ")),
       {answer("mirror"), answer("keep")});
}

}  // namespace

void RefreshRows(const ImportSession& session,
                 const std::shared_ptr<sources::SourceDatabase>& database,
                 const ImportCommand& command, std::vector<ImportedTable>& tables) {
  std::deque<TableRefresh> refreshes;
  for (ImportedTable& table : tables) {
    if (table.was_read) {
      refreshes.emplace_back(session, database, command, table).Prepare();
    }
  }
  // One load for all, so that keys are checked against the whole, and details meet their parents.
  Loader loader(session.connection(), {.strict = command.strict});
  for (TableRefresh& refresh : refreshes) {
    refresh.AddTo(loader);
  }
  const LoadReport report = loader.empty() ? LoadReport() : loader.Send();

  std::vector<GoneRows> gone;
  for (TableRefresh& refresh : refreshes) {
    refresh.AfterLoad(report, gone);
  }
  AskAboutDeletes(command, tables, refreshes);
  DeleteGoneRows(session, gone);
  for (TableRefresh& refresh : refreshes) {
    refresh.Finish(gone);
  }
}

}  // namespace orrery::cli
