#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cancellation.h"
#include "runtime/mutex.h"
#include "storage/replication/replica_progress.h"
#include "storage/replication/snapshot_copy.h"
#include "storage/replication/snapshot_receiver.h"
#include "storage/state/lineage.h"

namespace orrery {

class Snapshot;

struct ReplicationStatus {
  /// `primary`, or for a replica `copying`, `following`, `interrupted` or `refused`.
  std::string_view state;
  Lineage lineage;
  /// A primary has no lag.
  ReplicaProgress::Report progress;
};

/// The servers from one up to its primary, since a replica may follow a replica.
struct ReplicaChain {
  /// The address of the last, as the one before it has it. Empty for a primary.
  std::string origin;
  std::vector<std::uint64_t> run_ids;
};

/// A database's part among its copies: where it stands in its history, what it sends to backups and
/// replicas, and what it takes if it is a replica itself.
///
/// Thread safety: safe.
class Replication {
 public:
  explicit Replication(Committer& committer);

  /// The address that a replica follows. Empty for a primary.
  [[nodiscard]] const std::string& primary() const;
  [[nodiscard]] CommitPosition last_commit() const;
  [[nodiscard]] ReplicationStatus status() const;
  /// As last heard.
  [[nodiscard]] ReplicaChain chain() const;
  /// Takes the chain of the server that it follows. Throws: kConstraint if this server is in it.
  void NoteFollowedChain(ReplicaChain followed);

  /// False for a replica without its first copy.
  [[nodiscard]] bool has_data() const { return last_commit().era != 0; }
  /// Throws: kUnavailable unless it has data.
  void RequireData() const;
  /// Throws: on a replica, naming the server that takes the writes.
  void RequirePrimary() const;

  /// Returns once the last commit is `wanted` or follows it. Throws: kNotFound if it never will,
  /// and kUnavailable if a replica does not get it within a few seconds.
  void AwaitCommit(CommitPosition wanted, const Cancellation& cancellation) const;
  /// Waits a moment at most for the last commit to be another than `known`.
  void AwaitNews(CommitPosition known, const Cancellation& cancellation) const;
  /// Requires: the snapshot is of a database or a transaction.
  [[nodiscard]] static bool Includes(const Snapshot& snapshot, CommitPosition commit);

  /// As `SendSnapshot`.
  void Send(const Holdings& held, const PieceSink& sink, const Cancellation& cancellation);

  /// These two require a replica.
  [[nodiscard]] SnapshotReceiver& receiver() { return *receiver_; }
  [[nodiscard]] ReplicaProgress& progress() { return *progress_; }

 private:
  Committer& committer_;
  std::optional<SnapshotReceiver> receiver_;
  std::optional<ReplicaProgress> progress_;
  const std::uint64_t run_id_ = Lineage::RandomId();
  mutable Mutex mutex_;
  ReplicaChain followed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery
