#include <absl/synchronization/mutex.h>
#include <sys/stat.h>

#include <clocale>
#include <csignal>
#include <exception>
#include <filesystem>
#include <string>
#include <type_traits>
#include <variant>

#include "client/cli/commands.h"
#include "client/cli/import/remedy.h"
#include "client/cli/output/output.h"
#include "client/cli/terminal/messages.h"
#include "proto/types/error.h"

namespace orrery::cli {
namespace {

template <typename Command>
constexpr bool kMayCreateData =
    std::is_same_v<Command, SqlCommand> || std::is_same_v<Command, LoadCommand> ||
    std::is_same_v<Command, ImportCommand>;

/// A merge would give a backup, or a replica's folder, a history of its own.
template <typename Command>
constexpr bool kLeavesDataAlone =
    std::is_same_v<Command, CheckCommand> || std::is_same_v<Command, BackupCommand>;

/// Loads and imports write according to what they read.
template <typename Command>
constexpr Reads kReadsOf =
    std::is_same_v<Command, SqlCommand> ? Reads::kOwnWrites : Reads::kPrimaryOnly;

/// A mistyped or unmounted folder must not pass a check, or give an empty backup.
void RequireData(const std::string& folder) {
  namespace fs = std::filesystem;
  if (folder.empty() || fs::exists(fs::path(folder) / "manifest")) {
    return;
  }
  if (!fs::exists(folder) || fs::is_empty(folder)) {
    Fail(ErrorCode::kNotFound, "There is no data in {}.", folder);
  }
  Fail(ErrorCode::kNotFound,
       "{} has no manifest. It is an unfinished backup, is damaged, or is no data folder.", folder);
}

}  // namespace
}  // namespace orrery::cli

int main(int argc, char** argv) {
  // Distributions leave this check on. It takes one global lock inside each of gRPC's own.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  using namespace orrery::cli;
  // All text is UTF-8, whatever the user's locale.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  std::signal(SIGPIPE, SIG_IGN);
  // Whatever this program writes holds the user's data: rejected rows, history, backups.
  umask(S_IRWXG | S_IRWXO);
  try {
    const Invocation invocation = ParseCommandLine({argv + 1, argv + argc});
    return std::visit(
        [&]<typename Command>(const Command& command) {
          if constexpr (std::is_same_v<Command, ExitCommand>) {
            return command.status;
          } else {
            if (!kMayCreateData<Command>) {
              RequireData(invocation.connection.data);
            }
            ConnectionOptions options = invocation.connection;
            if (kLeavesDataAlone<Command>) {
              options.daemon_flags.emplace_back("--no-maintenance");
            }
            return Run(Connection(options, kReadsOf<Command>), command) ? 0 : 1;
          }
        },
        invocation.command);
  } catch (const OutputClosed&) {
    return 128 + SIGPIPE;
  } catch (const RemediableError& error) {
    Say("Error: {}", error.what());
    error.SayRemedies();
    return 1;
  } catch (const std::exception& error) {
    Say("Error: {}", error.what());
    return 1;
  }
}
