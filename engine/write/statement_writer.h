#pragma once

#include <span>
#include <vector>

#include "engine/write/apply.h"
#include "engine/write/bind_context_source.h"
#include "engine/write/table_locks.h"
#include "storage/database.h"

namespace orrery {

/// Binds, applies and commits the statements that write. One that loses a race with another commit
/// is run again on the newer data.
///
/// Thread safety: safe.
class StatementWriter {
 public:
  explicit StatementWriter(Database& database) : database_(database) {}

  /// Runs the statement once for each set of parameters: in one commit if no run could see the
  /// rows of an earlier one, and otherwise in a commit each.
  WriteOutcome Run(const ParsedStatement& statement,
                   std::span<const std::vector<Value>> parameter_sets,
                   const BindContextSource& contexts, const TaskContext& task);

 private:
  Database& database_;
  TableLocks locks_;
};

}  // namespace orrery
