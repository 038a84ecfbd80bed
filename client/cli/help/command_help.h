#pragma once

#include <string>
#include <vector>

namespace orrery::cli {

struct OptionHelp {
  std::vector<std::string> flags;  ///< Empty for a positional argument.
  std::string value;               ///< Such as `FILE` or `dmy|mdy`. Empty if it takes none.
  std::string description;
  std::string group;
};

/// What `--help` says of the program or of one of its commands.
struct CommandHelp {
  std::string name;
  std::string description;
  std::vector<std::string> examples;
  std::vector<OptionHelp> options;
  std::vector<CommandHelp> commands;
};

/// The roff source of the program's manual page.
[[nodiscard]] std::string ManPage(const CommandHelp& program);

/// What may stand for the last of `words`, the unfinished arguments of a command line.
/// Empty where a shell should offer file names.
[[nodiscard]] std::vector<std::string> CompleteArgument(const CommandHelp& program,
                                                        const std::vector<std::string>& words);

}  // namespace orrery::cli
