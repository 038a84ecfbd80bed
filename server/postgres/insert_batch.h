#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "server/postgres/conversation.h"

namespace orrery::postgres {

/// A driver's batch is a pipeline that runs one INSERT many times. Since each write makes a
/// segment, the executions that have arrived are run as one, and their messages are answered
/// afterwards.
class InsertBatch {
 public:
  explicit InsertBatch(Conversation& conversation) : conversation_(conversation) {}

  /// For an Execute of the unnamed portal. Returns its tag if it has now run, or had run, as part
  /// of a batch. Throws: Error.
  [[nodiscard]] std::optional<std::string> Execute(const Portal& portal);
  /// At the end of an exchange, where an error may have left some unanswered.
  void Reset();

 private:
  [[nodiscard]] std::vector<std::vector<Value>> ParametersAhead(const Portal& portal);
  void Run(const Statement& statement, const std::vector<std::vector<Value>>& parameter_sets);

  Conversation& conversation_;
  std::size_t unanswered_ = 0;
  std::string tag_;
  /// Then they run one by one, so that the error answers the right one.
  bool has_failed_ = false;
};

}  // namespace orrery::postgres
