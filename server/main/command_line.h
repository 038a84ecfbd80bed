#pragma once

#include <string>
#include <variant>

#include "server/daemon/daemon_options.h"

namespace orrery {

struct ServeCommand {
  DaemonOptions daemon;
  std::string log_level = "info";
  /// It serves the one client that started it, and ends when its standard input does.
  bool is_private = false;
};

struct AddTokenCommand {
  std::string file;
  std::string name;
  std::string role;
};

/// After help, the version, or a usage error has been printed.
struct ExitCommand {
  int status = 0;
};

using Command = std::variant<ServeCommand, AddTokenCommand, ExitCommand>;

[[nodiscard]] Command ParseCommandLine(int argc, const char* const* argv);

}  // namespace orrery
