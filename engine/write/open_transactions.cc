#include "engine/write/open_transactions.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>
#include "engine/system/setting_definitions.h"
#include "engine/write/client_ids.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

using Clock = Cancellation::Clock;

constexpr std::size_t kMaxPerCaller = 10'000;
constexpr std::chrono::milliseconds kSweepInterval(250);

std::string TagOf(TransactionControl::Kind kind) {
  constexpr std::array kTags = {"BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "ROLLBACK"};
  return kTags.at(static_cast<std::size_t>(kind));
}

}  // namespace

struct OpenTransactions::Entry {
  void Suspend() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    if (std::exchange(has_new_failure, false)) {
      transaction->NoteFailure();
    }
    transaction->Suspend();
    last_used = Clock::now();
  }

  const std::string caller;
  const std::string connection;
  const bool claims_connection;
  /// Null once it has ended. It belongs to the lease, or without one to whoever holds the mutex.
  std::unique_ptr<ClientTransaction> transaction;

  Mutex mutex;
  Condition released;
  bool is_leased ABSL_GUARDED_BY(mutex) = false;
  bool has_new_failure ABSL_GUARDED_BY(mutex) = false;
  std::size_t reader_count ABSL_GUARDED_BY(mutex) = 0;
  Clock::time_point last_used ABSL_GUARDED_BY(mutex) = Clock::now();
  std::string last_connection ABSL_GUARDED_BY(mutex) = connection;
};

OpenTransactions::Lease::Lease(OpenTransactions& transactions, Activity& activity)
    : entry_(transactions.Find(activity.session())) {
  if (!entry_) {
    transactions.FailAsEnded();
  }
  const MutexLock lock(entry_->mutex);
  if (entry_->is_leased) {
    for (const WaitScope waiting(activity.cancellation()); entry_->is_leased;) {
      activity.cancellation().Check();
      entry_->released.WaitFor(entry_->mutex, Cancellation::kCheckInterval);
    }
  }
  if (!entry_->transaction || entry_->transaction->is_cancelled()) {
    transactions.FailAsEnded();
  }
  entry_->is_leased = true;
  entry_->last_connection = activity.session().connection;
}

OpenTransactions::Lease::~Lease() {
  const MutexLock lock(entry_->mutex);
  if (entry_->transaction) {
    entry_->Suspend();
  }
  entry_->is_leased = false;
  entry_->released.NotifyOne();
}

ClientTransaction* OpenTransactions::Lease::operator->() const { return entry_->transaction.get(); }

std::unique_ptr<ClientTransaction> OpenTransactions::Lease::Take() {
  return std::move(entry_->transaction);
}

std::shared_ptr<const Snapshot> OpenTransactions::Lease::Watch(
    std::shared_ptr<const Snapshot> snapshot) const {
  const Snapshot* watched = snapshot.get();
  std::shared_ptr<const Snapshot> copy(
      watched, [entry = entry_, kept = std::move(snapshot)](const Snapshot*) {
        const MutexLock lock(entry->mutex);
        --entry->reader_count;
        entry->last_used = Clock::now();
      });
  const MutexLock lock(entry_->mutex);
  ++entry_->reader_count;
  return copy;
}

OpenTransactions::OpenTransactions(Database& database, ActivityList& activities,
                                   std::chrono::seconds idle_timeout,
                                   std::function<bool(std::string_view)> has_closed)
    : database_(database),
      activities_(activities),
      idle_timeout_(idle_timeout),
      has_closed_(std::move(has_closed)),
      sweeper_(kSweepInterval, kSweepInterval, [this](const Cancellation&) { RollBackIdle(); }) {}

OpenTransactions::~OpenTransactions() = default;

WriteOutcome OpenTransactions::Control(const TransactionControl& control, Activity& activity) {
  using enum TransactionControl::Kind;
  WriteOutcome outcome{TagOf(control.kind)};
  const bool is_open = !activity.session().transaction_id.empty();
  const bool ends = control.kind == kCommit || control.kind == kRollback;
  if (control.kind == kBegin && !is_open) {
    Begin(activity.session(), control);
  } else if (ends && is_open) {
    End(control.kind, activity);
  } else if (ends) {
    outcome.notices = {"There is no transaction in progress."};
  } else if (!is_open) {
    Fail(ErrorCode::kInvalidArgument, "Savepoints belong in a transaction. Send BEGIN first.");
  } else if (const Lease lease(*this, activity); control.kind == kSavepoint) {
    lease->Save(control.savepoint, activity.cancellation());
  } else if (control.kind == kRelease) {
    lease->Release(control.savepoint);
  } else if (control.kind == kRollbackTo) {
    lease->RollBackTo(control.savepoint);
  } else {
    outcome.notices = {"A transaction is already in progress."};
  }
  return outcome;
}

void OpenTransactions::Begin(Session& session, const TransactionControl& control) {
  if (!session.keeps_transaction_id) {
    Fail(ErrorCode::kUnsupported,
         "This client would not stay in the transaction after BEGIN. Use its own commit and "
         "rollback with autocommit off, turn on its cookies, or in C++ use Client::NewSession.");
  }
  SettingLayers settings{session.settings, session.settings};
  const std::string_view by_default = session.in_force.Get(kDefaultReadOnlySetting);
  settings.local.Put(kReadOnlySetting,
                     control.is_read_only.value_or(by_default == "on") ? "on" : "off");
  std::shared_ptr<Entry> entry(
      new Entry{session.caller.name, session.connection, control.claims_connection,
                std::make_unique<ClientTransaction>(database_, activities_, session.caller,
                                                    std::move(settings))});
  std::string id = NewSecretId();
  const MutexLock lock(mutex_);
  std::size_t& count = count_by_caller_[entry->caller];
  if (count >= kMaxPerCaller) {
    Fail(ErrorCode::kResourceExhausted,
         "\"{}\" has {} open transactions, which is the limit. End some of them.", entry->caller,
         count);
  }
  ++count;
  entries_.emplace(id, std::move(entry));
  session.transaction_id = std::move(id);
}

void OpenTransactions::End(TransactionControl::Kind kind, Activity& activity) {
  std::unique_ptr<ClientTransaction> transaction;
  try {
    transaction = Lease(*this, activity).Take();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kConflict) {
      throw;
    }
  }
  const std::string id = std::exchange(activity.session().transaction_id, "");
  if (transaction) {
    const MutexLock lock(mutex_);
    Forget(id);
  }
  if (kind == TransactionControl::Kind::kRollback) {
    return;
  }
  if (!transaction) {
    FailAsEnded("Run it again.");
  }
  transaction->Commit(activity.session(), activity.cancellation());
  activity.session().settings = transaction->settings().lasting;
}

void OpenTransactions::Forget(const std::string& id) {
  if (const auto found = entries_.find(id); found != entries_.end()) {
    if (--count_by_caller_[found->second->caller] == 0) {
      count_by_caller_.erase(found->second->caller);
    }
    entries_.erase(found);
  }
}

void OpenTransactions::NoteFailure(const Session& session) {
  if (const std::shared_ptr<Entry> entry = Find(session)) {
    const MutexLock lock(entry->mutex);
    entry->has_new_failure = true;
    if (!entry->is_leased && entry->transaction) {
      entry->Suspend();
    }
  }
}

std::string OpenTransactions::OpenOrSuccessor(const std::string& id, const Session& session) const {
  const MutexLock lock(mutex_);
  if (entries_.contains(id) || session.connection.empty()) {
    return id;
  }
  const auto is_here = [&](const auto& entry) {
    return entry.second->claims_connection && entry.second->connection == session.connection &&
           entry.second->caller == session.caller.name;
  };
  return std::ranges::count_if(entries_, is_here) == 1
             ? std::ranges::find_if(entries_, is_here)->first
             : id;
}

std::shared_ptr<OpenTransactions::Entry> OpenTransactions::Find(const Session& session) const {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(session.transaction_id);
  return found != entries_.end() && found->second->caller == session.caller.name ? found->second
                                                                                 : nullptr;
}

void OpenTransactions::FailAsEnded(std::string_view remedy) const {
  Fail(ErrorCode::kConflict,
       "The transaction is no longer open: it was idle for {} s (--transaction-timeout), it was "
       "cancelled or ended, its connection was lost, or the server restarted. {}",
       idle_timeout_.count(), remedy);
}

void OpenTransactions::RollBackIdle() {
  // Destroyed last, since that may remove files.
  std::vector<std::unique_ptr<ClientTransaction>> ended;
  const MutexLock lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto [id, entry] = *next++;
    const MutexLock entry_lock(entry->mutex);
    if (entry->is_leased || !entry->transaction) {
      continue;
    }
    // Some drivers begin a transaction as soon as the last one has ended, and then sit in a pool.
    const Clock::duration timeout = entry->transaction->holds_snapshot()
                                        ? idle_timeout_
                                        : std::max<Clock::duration>(idle_timeout_, kUnusedTimeout);
    const Clock::duration idle =
        entry->reader_count == 0 ? Clock::now() - entry->last_used : Clock::duration();
    if (entry->transaction->is_cancelled() || idle > timeout ||
        (idle > kTimeToReconnect && has_closed_(entry->last_connection))) {
      ended.push_back(std::move(entry->transaction));
      Forget(id);
    }
  }
}

}  // namespace orrery
