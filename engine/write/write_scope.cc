#include "engine/write/write_scope.h"

#include <utility>
#include "engine/system/setting_definitions.h"
#include "engine/write/constraint_checks.h"
#include "engine/write/temporary_schemas.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"

namespace orrery {

WriteScope::WriteScope(OpenTransactions& transactions, Activity& activity, WriterKind kind,
                       BindContextSource contexts, const TaskContext& task)
    : session_(activity.session()), task_(task) {
  if (session_.in_force.Get(kReadOnlySetting) == "on") {
    Fail(sqlstate::kReadOnlyTransaction, "The transaction is READ ONLY, so it cannot write.");
  }
  if (activity.session().transaction_id.empty()) {
    own_ = transactions.database().Begin(kind, activity.cancellation());
    transaction_ = own_.get();
    contexts_ = std::move(contexts);
    return;
  }
  const OpenTransactions::Lease& lease = lease_.emplace(transactions, activity);
  transaction_ = &lease->Resume(activity.cancellation());
  contexts_ = [outside = std::move(contexts),
               start = lease->start_time()](const std::shared_ptr<const Snapshot>& snapshot) {
    BindContext context = outside(snapshot);
    context.transaction_start = start;
    return context;
  };
}

WriteScope::~WriteScope() {
  if (lease_ && !is_finished_) {
    (*lease_)->NoteFailure();
  }
}

CommitReport WriteScope::Finish() {
  transaction_->CheckConstraintsBy([this](const Snapshot& snapshot, const UncheckedRows& rows,
                                          const TableConstraint& constraint) {
    // Nothing of the check outlasts this call, so it need not own the snapshot.
    CheckConstraint(rows, constraint, contexts_({std::shared_ptr<void>(), &snapshot}), task_);
  });
  CommitReport report = lease_ ? (*lease_)->Apply() : CommitInSession(*own_, session_);
  is_finished_ = true;
  return report;
}

}  // namespace orrery
