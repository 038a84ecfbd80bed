#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/options.h"
#include "proto/types/error.h"

namespace orrery::cli {

/// Shell commands to run in order.
using Remedy = std::vector<std::string>;

/// An error that any one of its remedies puts right.
class RemediableError : public Error {
 public:
  RemediableError(ErrorCode code, const std::string& message, std::vector<Remedy> remedies)
      : Error(code, message), remedies_(std::move(remedies)) {}

  void SayRemedies() const;

 private:
  std::vector<Remedy> remedies_;
};

[[noreturn]] void Stop(ErrorCode code, const std::string& message, std::vector<Remedy> remedies);

/// The command as it was typed, without its secrets or what `is_replaced`, and with `added` at its
/// end.
[[nodiscard]] std::string ImportAgain(const ImportCommand& command,
                                      const std::vector<Argument>& added = {},
                                      const std::function<bool(const Argument&)>& is_replaced = {});

/// Runs `sql` on the command's server, and then the command again.
[[nodiscard]] Remedy SqlThenImport(const ImportCommand& command, const std::string& sql);
[[nodiscard]] std::string SqlCommandLine(const ImportCommand& command, const std::string& sql);

}  // namespace orrery::cli
