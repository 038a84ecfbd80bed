#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/bind/statement.h"
#include "runtime/task_context.h"
#include "storage/transaction.h"

namespace orrery {

class ReturnedRows;

/// The fields mean what they do in `Result`.
struct WriteOutcome {
  std::string tag;
  std::vector<std::string> notices;
  std::optional<std::uint64_t> rows_affected;
  /// Null without RETURNING.
  std::shared_ptr<ReturnedRows> returned;
};

/// Makes a statement's changes, and does not commit them.
/// Requires: it writes, and came from `BindAndLock`.
WriteOutcome Apply(Statement statement, Transaction& transaction, const TaskContext& task);

/// Returns the number of rows.
std::uint64_t DeleteRows(DeleteStatement statement, DeleteCause cause, Transaction& transaction,
                         const TaskContext& task);

/// Writes every row of `rows`, and returns their number.
std::uint64_t WriteRows(Query rows, TableWriter& writer, const TaskContext& task,
                        const Snapshot* bound_to = nullptr);

}  // namespace orrery
