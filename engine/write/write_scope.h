#pragma once

#include <memory>
#include <optional>
#include "engine/write/open_transactions.h"
#include "engine/write/statement_footprint.h"
#include "runtime/task_context.h"

namespace orrery {

/// The transaction in which one statement or load writes: its session's, or else one of its own.
/// Dropped before `Finish`, it leaves the session's transaction failed.
class WriteScope {
 public:
  WriteScope(OpenTransactions& transactions, Activity& activity, WriterKind kind,
             BindContextSource contexts, const TaskContext& task);
  WriteScope(const WriteScope&) = delete;
  WriteScope& operator=(const WriteScope&) = delete;
  ~WriteScope();

  [[nodiscard]] Transaction& transaction() const { return *transaction_; }
  [[nodiscard]] const BindContextSource& contexts() const { return contexts_; }

  /// Checks the constraints of what was written, and commits a transaction of its own.
  CommitReport Finish();

 private:
  const Session& session_;
  std::optional<OpenTransactions::Lease> lease_;
  std::unique_ptr<Transaction> own_;
  Transaction* transaction_ = nullptr;
  BindContextSource contexts_;
  TaskContext task_;
  bool is_finished_ = false;
};

}  // namespace orrery
