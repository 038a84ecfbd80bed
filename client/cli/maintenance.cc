#include "client/cli/commands.h"
#include "client/cli/terminal/messages.h"
#include "client/sources/counted.h"

namespace orrery::cli {

using sources::Counted;

bool Run(const Connection& connection, const CompactCommand& command) {
  const std::vector<std::string> put_off =
      connection.client().Compact(command.table, connection.call_options());
  for (const std::string& table : put_off) {
    Say("{} was not compacted, since an open transaction holds it. The server will do it "
        "afterwards.",
        table);
  }
  if (!put_off.empty()) {
    return false;
  }
  Say("Compacted {}.", command.table.empty() ? "every table" : command.table);
  return true;
}

bool Run(const Connection& connection, const CheckCommand& /*command*/) {
  const CheckResult result = connection.client().Check(connection.call_options());
  for (const std::string& problem : result.problems) {
    Say("{}", problem);
  }
  Say("Checked {}, {}: {}.", Counted(result.files_checked, "file"), SizeText(result.bytes_checked),
      result.problems.empty() ? "ok" : Counted(result.problems.size(), "problem"));
  return result.problems.empty();
}

bool Run(const Connection& connection, const BackupCommand& command) {
  const Client& client = connection.client();
  const BackupReport report =
      command.since ? client.BackupSince(*command.since, command.folder, connection.call_options())
                    : client.Backup(command.folder, connection.call_options());
  Say("Copied {}, {}, to {}.", Counted(report.file_count, "file"), SizeText(report.byte_count),
      command.folder);
  if (command.since) {
    Say("Transferred {}, and took {} from {}.",
        SizeText(report.byte_count - report.reused_byte_count), SizeText(report.reused_byte_count),
        *command.since);
  }
  return true;
}

bool Run(const Connection& connection, const CancelCommand& command) {
  connection.client().CancelQuery(command.query_id, connection.call_options());
  Say("Cancelled query {}.", command.query_id);
  return true;
}

}  // namespace orrery::cli
