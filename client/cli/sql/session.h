#pragma once

#include <cstdio>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/connection.h"
#include "client/cli/options.h"
#include "client/cli/output/output.h"
#include "client/cli/sql/statement_splitter.h"

namespace orrery::cli {

/// Runs lines of SQL and backslash commands, and prints their results and errors.
class Session {
 public:
  /// Errors name the line of `script_name`, unless that is empty.
  Session(const Connection& connection, const SqlCommand& command, std::string script_name,
          Paging paging, std::FILE* results = stdout);

  /// Runs what the line completes. False after an error, which discards the rest of the line.
  bool RunLine(std::string_view line, const std::stop_token& stop = {});
  /// Runs a last statement that has no semicolon.
  bool Finish();
  /// Forgets an unfinished statement.
  void Discard();

  [[nodiscard]] bool pending() const { return splitter_.pending(); }
  [[nodiscard]] bool has_result() const { return has_result_; }
  [[nodiscard]] bool has_quit() const { return has_quit_; }

  [[nodiscard]] static std::vector<std::string> BackslashCommands();

 private:
  bool RunStatement(const Statement& statement, const std::stop_token& stop);
  void Execute(const std::string& sql, const std::stop_token& stop);
  void RunBackslashCommand(std::string_view line);
  void Report(const Error& error, const Statement& statement) const;

  const Connection& connection_;
  QueryOptions options_;
  std::string script_name_;
  Paging paging_;
  std::FILE* results_;
  Format format_;
  bool timing_;
  bool has_result_ = false;
  bool has_quit_ = false;
  StatementSplitter splitter_;
};

}  // namespace orrery::cli
