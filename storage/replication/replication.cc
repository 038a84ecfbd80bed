#include "storage/replication/replication.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/replication/snapshot_sender.h"
#include "storage/state/committer.h"
#include "storage/state/manifest.h"

namespace orrery {
namespace {

constexpr std::chrono::seconds kLongestWaitForACommit(5);
constexpr std::chrono::milliseconds kLongestWaitForNews(250);

ReplicaProgress::Seconds AgeOfManifest(FileSystem& files) {
  const std::optional<FileStamp> stamp = files.Stamp(kManifestName);
  return std::chrono::nanoseconds(
      stamp ? std::max<std::int64_t>(0, absl::GetCurrentTimeNanos() - stamp->changed_at) : 0);
}

}  // namespace

Replication::Replication(Committer& committer) : committer_(committer) {
  if (committer.is_replica()) {
    receiver_.emplace(committer);
    progress_.emplace(AgeOfManifest(committer.folder().files()));
  }
}

const std::string& Replication::primary() const { return committer_.options().primary; }

CommitPosition Replication::last_commit() const { return committer_.state()->lineage.last(); }

ReplicationStatus Replication::status() const {
  ReplicationStatus status{"primary", committer_.state()->lineage, {.lag_commits = 0}};
  if (progress_) {
    status.progress = progress_->ReportAt(status.lineage.last().number);
    if (const std::optional<Error>& failure = status.progress.failure) {
      status.state = failure->code() == ErrorCode::kConstraint ? "refused" : "interrupted";
    } else {
      status.state = status.lineage.empty() ? "copying" : "following";
    }
  }
  return status;
}

ReplicaChain Replication::chain() const {
  const MutexLock lock(mutex_);
  ReplicaChain chain = followed_;
  chain.run_ids.push_back(run_id_);
  if (chain.origin.empty()) {
    chain.origin = primary();
  }
  return chain;
}

void Replication::NoteFollowedChain(ReplicaChain followed) {
  const MutexLock lock(mutex_);
  if (std::ranges::find(followed.run_ids, run_id_) != followed.run_ids.end()) {
    followed_ = {};
    Fail(ErrorCode::kConstraint,
         "That address leads back to this server, so there is no primary. Follow another, or "
         "restart one of them without --follow.");
  }
  followed_ = std::move(followed);
}

void Replication::RequireData() const {
  if (progress_ && !has_data()) {
    Fail(sqlstate::kCannotConnectNow,
         "This replica has yet to finish its first copy of {}. Its log tells how that goes.",
         primary());
  }
}

void Replication::RequirePrimary() const {
  if (const std::string origin = progress_ ? chain().origin : ""; origin != primary()) {
    Fail(sqlstate::kReadOnlyTransaction,
         "This server is a read-only replica of {}, by way of {}. Send what writes to the former.",
         origin, primary());
  }
  committer_.RequirePrimary();
}

bool Replication::Includes(const Snapshot& snapshot, CommitPosition commit) {
  const Lineage& lineage = static_cast<const DatabaseState&>(snapshot).lineage;
  return lineage.Has(commit) || lineage.HasForgotten(commit);
}

void Replication::AwaitCommit(CommitPosition wanted, const Cancellation& cancellation) const {
  if (progress_ && !committer_.AwaitNumber(wanted.number, kLongestWaitForACommit, cancellation)) {
    Fail(ErrorCode::kUnavailable,
         "This replica is at commit {}, and did not get commit {} within {} s. Try again, or ask "
         "its primary, {}.",
         last_commit().number, wanted.number, kLongestWaitForACommit.count(), primary());
  }
  if (const StatePtr state = committer_.state(); !Includes(*state, wanted)) {
    Fail(ErrorCode::kNotFound,
         "Commit {} is not in this server's history, which ends at {}. It is of another database, "
         "or was lost in a failover or a restore.",
         wanted.ToString(), state->lineage.last().ToString());
  }
}

void Replication::AwaitNews(CommitPosition known, const Cancellation& cancellation) const {
  if (last_commit() == known) {
    committer_.AwaitNumber(known.number + 1, kLongestWaitForNews, cancellation);
  }
}

void Replication::Send(const Holdings& held, const PieceSink& sink,
                       const Cancellation& cancellation) {
  SendSnapshot(committer_, held, sink, cancellation);
}

}  // namespace orrery
