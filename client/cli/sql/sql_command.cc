#include <absl/strings/match.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>
#include <optional>
#include <sstream>

#include "client/cli/commands.h"
#include "client/cli/output/output_file.h"
#include "client/cli/sql/session.h"
#include "client/cli/sql/shell.h"
#include "client/cli/terminal/messages.h"

namespace orrery::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

Format FormatOfFile(const std::string& path) {
  for (const auto& [suffix, format] : FormatSuffixes()) {
    if (absl::EndsWithIgnoreCase(path, suffix)) {
      return format;
    }
  }
  Fail(
      ErrorCode::kInvalidArgument,
      "The name {} does not tell the format. End it in .csv, .json, .jsonl, .md, .parquet or .txt, "
      "or pass --format.",
      path);
}

bool RunScript(const Connection& connection, SqlCommand command, std::istream& script,
               const std::string& name) {
  std::optional<OutputFile> file;
  if (!command.output.empty() && command.output != "-") {
    command.format = command.format ? *command.format : FormatOfFile(command.output);
    file.emplace(command.output);
  }
  std::FILE* const results = file ? file->get() : stdout;
  if (command.format == Format::kParquet && isatty(fileno(results)) != 0) {
    Fail(ErrorCode::kInvalidArgument, "Parquet is not for a terminal. Pass --output FILE.");
  }
  Session session(connection, command, name, Paging::kNever, results);
  bool first = true;
  for (std::string line; !session.has_quit() && std::getline(script, line); first = false) {
    if (first && line.starts_with(kByteOrderMark)) {
      line.erase(0, kByteOrderMark.size());
    }
    if (!session.RunLine(line)) {
      return false;
    }
  }
  if (script.bad()) {
    Fail(ErrorCode::kIo, "Cannot read {}: {}.", name.empty() ? "the script" : name,
         std::strerror(errno));
  }
  if (!session.Finish()) {
    return false;
  }
  if (connection.client().in_transaction()) {
    Fail(ErrorCode::kInvalidArgument,
         "The script ended without COMMIT, so its transaction was rolled back.");
  }
  if (command.format == Format::kParquet && !session.has_result()) {
    Fail(ErrorCode::kInvalidArgument,
         "No statement returned rows, so no Parquet file was written.");
  }
  if (file) {
    file->Commit();
  }
  return true;
}

}  // namespace

bool Run(const Connection& connection, const SqlCommand& command) {
  if (command.sql) {
    std::istringstream script(*command.sql);
    return RunScript(connection, command, script, "");
  }
  if (!command.file.empty() && command.file != "-") {
    std::ifstream script(command.file);
    if (!script) {
      Fail(ErrorCode::kIo, "Cannot open {}: {}.", command.file, std::strerror(errno));
    }
    return RunScript(connection, command, script, command.file);
  }
  if (isatty(STDIN_FILENO) == 0) {
    std::ios::sync_with_stdio(false);
    return RunScript(connection, command, std::cin, "");
  }
  if (!command.output.empty() || command.format == Format::kParquet) {
    Fail(ErrorCode::kInvalidArgument,
         "--output and --format parquet need SQL: give it as an argument, or with --file.");
  }
  RunShell(connection, command);
  if (connection.client().in_transaction()) {
    Say("The open transaction was rolled back.");
  }
  return true;
}

}  // namespace orrery::cli
