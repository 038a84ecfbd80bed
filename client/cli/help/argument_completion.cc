#include <absl/strings/str_split.h>

#include <algorithm>

#include "client/cli/help/command_help.h"

namespace orrery::cli {

std::vector<std::string> CompleteArgument(const CommandHelp& program,
                                          const std::vector<std::string>& words) {
  std::vector<OptionHelp> options = program.options;
  bool has_command = false;
  std::string awaited_value;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const auto option = std::ranges::find_if(options, [&](const OptionHelp& help) {
      return std::ranges::count(help.flags, words[i]) > 0;
    });
    const auto command = std::ranges::find(program.commands, words[i], &CommandHelp::name);
    if (!awaited_value.empty()) {
      awaited_value.clear();
    } else if (option != options.end()) {
      awaited_value = option->value;
    } else if (!has_command && command != program.commands.end()) {
      has_command = true;
      options.insert(options.end(), command->options.begin(), command->options.end());
    }
  }

  const std::string start = words.empty() ? "" : words.back();
  std::vector<std::string> choices;
  if (!awaited_value.empty()) {
    if (awaited_value.find('|') != std::string::npos) {
      choices = absl::StrSplit(awaited_value, '|');
    }
  } else if (start.starts_with('-')) {
    for (const OptionHelp& option : options) {
      choices.insert(choices.end(), option.flags.begin(), option.flags.end());
    }
  } else if (!has_command) {
    for (const CommandHelp& command : program.commands) {
      choices.push_back(command.name);
    }
  }
  std::erase_if(choices, [&](const std::string& choice) { return !choice.starts_with(start); });
  std::ranges::sort(choices);
  choices.erase(std::ranges::unique(choices).begin(), choices.end());
  return choices;
}

}  // namespace orrery::cli
