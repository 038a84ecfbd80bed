#include "client/cli/import/remedy.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <string_view>

#include "client/cli/terminal/messages.h"

namespace orrery::cli {
namespace {

std::string ShellWord(const std::string& text) {
  const bool is_plain = !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-.,:/=@+%").find(c) != std::string::npos;
  });
  return is_plain ? text : "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

/// Errs on the safe side: an option's name may be percent-encoded, or be a driver's own.
bool MayHoldSecret(const std::string& location) {
  const std::string lower = absl::AsciiStrToLower(location);
  const std::size_t at = lower.rfind('@');
  return (at != std::string::npos && lower.find(':', lower.find(':') + 1) < at) ||
         std::ranges::any_of(
             std::vector{"pass", "pwd", "secret", "token", "key", "credential", "%"},
             [&](const char* word) { return absl::StrContains(lower, word); });
}

void AppendArguments(const std::vector<Argument>& arguments, std::string& line) {
  for (const auto& [flag, value] : arguments) {
    line += flag.empty() ? "" : " " + flag;
    if (value) {
      line += " " + (flag == "--token" ? "TOKEN" : ShellWord(*value));
    }
  }
}

std::string CommandStart(const ImportCommand& command) {
  std::string line = "orrery";
  AppendArguments(command.connection_arguments, line);
  return line;
}

}  // namespace

void RemediableError::SayRemedies() const {
  for (const Remedy& remedy : remedies_) {
    if (&remedy != &remedies_.front()) {
      Say("or");
    }
    for (const std::string& line : remedy) {
      Say("  {}", line);
    }
  }
}

void Stop(ErrorCode code, const std::string& message, std::vector<Remedy> remedies) {
  throw RemediableError(code, message, std::move(remedies));
}

std::string ImportAgain(const ImportCommand& command, const std::vector<Argument>& added,
                        const std::function<bool(const Argument&)>& is_replaced) {
  std::vector<Argument> arguments = command.arguments;
  if (is_replaced) {
    std::erase_if(arguments, is_replaced);
  }
  for (Argument& given : arguments) {
    if (given.value == command.url && MayHoldSecret(command.url)) {
      given.value = "URL";
    }
  }
  std::string line = CommandStart(command) + " import";
  AppendArguments(arguments, line);
  AppendArguments(added, line);
  return line;
}

std::string SqlCommandLine(const ImportCommand& command, const std::string& sql) {
  if (sql.find_first_of("\n\r\t") == std::string::npos) {
    return CommandStart(command) + " sql " + ShellWord(sql);
  }
  // A remedy is printed as one line, so the shell must put the line breaks back.
  const std::string escaped =
      absl::StrReplaceAll(sql, {{"\\", "\\\\"}, {"\n", "\\n"}, {"\r", "\\r"}, {"\t", "\\t"}});
  return CommandStart(command) + " sql \"$(printf %b " + ShellWord(escaped) + ")\"";
}

Remedy SqlThenImport(const ImportCommand& command, const std::string& sql) {
  return {SqlCommandLine(command, sql), ImportAgain(command)};
}

}  // namespace orrery::cli
