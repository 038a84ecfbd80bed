#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "client/cli/follow/change_writer.h"
#include "client/sources/database/replication/change_stream.h"

namespace orrery::cli {

/// Which transactions and tables a replay is for.
struct ReplayScope {
  sources::Lsn start = 0;
  /// The last copy, which holds the transactions that it saw, wherever their commits lie.
  sources::Moment copied;
  /// If set, those that it does not see are left for later.
  std::optional<sources::Visibility> limit;
  /// These are about to be copied again. They take changes only for as long as those fit.
  std::set<RelationId> history_only;
};

/// The transactions that have been passed to the writer.
struct Replayed {
  std::vector<sources::Xid> xids;
  std::uint64_t change_count = 0;
  absl::Time first_commit = absl::InfiniteFuture();
  absl::Time last_commit = absl::InfinitePast();
};

/// Reads the stream into a writer's buffers, a whole transaction at a time.
class Replayer {
 public:
  Replayer(const WriteContext& context, ChangeWriter& writer, ReplayScope scope);

  /// Reads a transaction, or the news that there is none. Returns false if nothing came within
  /// `wait`. Throws: Error; StaleTable.
  bool Advance(absl::Duration wait);

  /// How far the stream has come.
  [[nodiscard]] sources::Lsn reached() const { return reached_; }
  /// Where a stream must start, to bring all that this one has not passed to the writer.
  [[nodiscard]] sources::Lsn position() const { return first_left_.value_or(reached_); }
  [[nodiscard]] Replayed& replayed() { return replayed_; }

  /// Requires: `position` has been committed in Orrery.
  void Confirm() { stream_.Confirm(position()); }

 private:
  struct Destination {
    FollowedTable* table;
    /// Found at the first change, since a relation may be sent only for what is skipped.
    std::optional<FollowedTable::Route> route;
  };
  struct KnownRelation {
    sources::pgoutput::Relation relation;
    std::vector<Destination> destinations;
  };

  void Take(const sources::pgoutput::Remark& /*remark*/) {}
  void Take(const sources::pgoutput::Keepalive& keepalive);
  void Take(const sources::pgoutput::Begin& begin);
  void Take(const sources::pgoutput::Commit& commit);
  void Take(const sources::pgoutput::Relation& relation);
  void Take(const sources::pgoutput::Change& change);
  void Take(const sources::pgoutput::Truncate& truncate);
  template <typename Step>
  void Feed(FollowedTable& table, Step step);
  void KeepTransactionOpen();

  const WriteContext& context_;
  ChangeWriter& writer_;
  ReplayScope scope_;
  sources::ChangeStream stream_;
  std::map<RelationId, KnownRelation> relations_;
  std::set<const FollowedTable*> given_up_;

  sources::Lsn reached_;
  std::optional<sources::Lsn> first_left_;
  bool is_inside_transaction_ = false;
  bool is_wanted_ = false;
  absl::Time commit_time_;
  Replayed replayed_;
  absl::Time last_ping_;
};

}  // namespace orrery::cli
