#include <chrono>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/follow/follow_command.h"
#include "client/cli/follow/follow_record.h"
#include "client/cli/import/destinations.h"
#include "client/cli/import/import_run.h"
#include "client/sources/database/connect.h"

namespace orrery::cli {

bool Run(const Connection& connection, const ImportCommand& command) {
  if (command.follow || command.unfollow) {
    (command.follow ? Follow : Unfollow)(connection, command);
    return true;
  }
  const auto started = std::chrono::steady_clock::now();
  const auto database = sources::Connect(command.url);
  std::vector<sources::CatalogTable> chosen = ChooseTables(*database, command);
  if (command.dry_run) {
    database->BeginSnapshot(chosen);
    PrintProposal(database, chosen, command);
    return true;
  }
  const ImportSession session(connection);
  ChooseCopiedViews(session, *database, command, chosen);
  database->BeginSnapshot(chosen);
  session.Execute("BEGIN");
  RefuseFollowedTables(session, *database, chosen, command);
  const std::vector<ImportedTable> tables = ImportTables(connection, database, chosen, command);
  session.Execute("COMMIT");
  ReportImport(tables,
               std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
  return true;
}

}  // namespace orrery::cli
