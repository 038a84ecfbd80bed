#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "client/cli/help/command_help.h"

namespace orrery::cli {
namespace {

constexpr const char* kClosingSections = R"(.SH ENVIRONMENT
.TP
.B ORRERY_SERVER
The server, unless \-\-server or \-\-data names one.
.TP
.B ORRERY_TOKEN
The access token.
.TP
.B ORRERY_HISTORY
The shell's history file, by default ~/.orrery_history.
.TP
.B PAGER
Shows a result that is larger than the terminal. If it is empty, nothing is paged.
.SH EXIT STATUS
0 on success, 1 after an error, and 2 for a wrong command line.
.SH SEE ALSO
.BR orreryd (8)
)";

std::string Roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

std::string Body(const CommandHelp& command) {
  std::string text;
  std::string group = "Options";
  for (const OptionHelp& option : command.options) {
    if (!option.flags.empty() && option.group != group) {
      group = option.group;
      text += fmt::format(".PP\n{}:\n", Roff(group));
    }
    text +=
        fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}.\n",
                    Roff(fmt::format("{}", fmt::join(option.flags, ", "))),
                    option.flags.empty() ? "" : " ", Roff(option.value), Roff(option.description));
  }
  text += ".PP\nExamples:\n.PP\n.EX\n";
  for (const std::string& example : command.examples) {
    text += Roff(example) + "\n";
  }
  return text + ".EE\n";
}

}  // namespace

std::string ManPage(const CommandHelp& program) {
  std::string page = fmt::format(
      ".TH ORRERY 1 \"\" \"Orrery {}\"\n.nh\n.ad l\n"
      ".SH NAME\norrery \\- {}\n"
      ".SH SYNOPSIS\n.B orrery\n.RI [ OPTION ...]\n.I COMMAND\n.RI [ ARGUMENT ...]\n"
      ".SH DESCRIPTION\nResults go to standard output, and all else to standard error.\n"
      ".SH OPTIONS\n{}.SH COMMANDS\n",
      ORRERY_VERSION, Roff(program.description), Body(program));
  for (const CommandHelp& command : program.commands) {
    page += fmt::format(".SS orrery {}\n{}.\n{}", command.name, Roff(command.description),
                        Body(command));
  }
  return page + kClosingSections;
}

}  // namespace orrery::cli
