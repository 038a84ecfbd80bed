#include "client/cli/follow/replayer.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <utility>
#include <variant>

namespace orrery::cli {
namespace {

constexpr absl::Duration kReplayPingInterval = absl::Milliseconds(500);

}  // namespace

Replayer::Replayer(const WriteContext& context, ChangeWriter& writer, ReplayScope scope)
    : context_(context),
      writer_(writer),
      scope_(std::move(scope)),
      stream_(context.slot.url(), context.slot.name(), scope_.start),
      reached_(scope_.start),
      last_ping_(absl::Now()) {}

bool Replayer::Advance(absl::Duration wait) {
  do {
    KeepTransactionOpen();
    const auto message = stream_.Next(is_inside_transaction_ ? kReplayPingInterval : wait);
    if (message) {
      std::visit([this](const auto& one) { Take(one); }, *message);
    } else if (!is_inside_transaction_) {
      return false;
    }
  } while (is_inside_transaction_);
  return true;
}

void Replayer::KeepTransactionOpen() {
  if (const absl::Time now = absl::Now(); now - last_ping_ >= kReplayPingInterval) {
    last_ping_ = now;
    if (context_.session.connection().client().in_transaction()) {
      context_.session.Execute("SELECT 1");
    }
  }
}

void Replayer::Take(const sources::pgoutput::Keepalive& keepalive) {
  if (!is_inside_transaction_) {
    reached_ = std::max(reached_, keepalive.end);
  }
}

void Replayer::Take(const sources::pgoutput::Begin& begin) {
  is_inside_transaction_ = true;
  const sources::Moment& copied = scope_.copied;
  is_wanted_ = begin.commit_start >= copied.log_end || !copied.visibility.Sees(begin.xid);
  if (is_wanted_ && scope_.limit && !scope_.limit->Sees(begin.xid)) {
    is_wanted_ = false;
    first_left_ = first_left_.value_or(begin.commit_start);
  }
  if (!is_wanted_) {
    return;
  }
  // A commit takes its time a little before it can be seen, but must not precede the copy.
  commit_time_ = std::max(begin.commit_time, copied.clock + absl::Microseconds(1));
  if (!scope_.limit) {
    replayed_.xids.push_back(begin.xid);
  }
  replayed_.first_commit = std::min(replayed_.first_commit, commit_time_);
  replayed_.last_commit = std::max(replayed_.last_commit, commit_time_);
}

void Replayer::Take(const sources::pgoutput::Commit& commit) {
  is_inside_transaction_ = false;
  reached_ = std::max(reached_, commit.end);
}

void Replayer::Take(const sources::pgoutput::Relation& relation) {
  KnownRelation& known = relations_[relation.id] = {relation};
  for (FollowedTable& table : writer_.tables()) {
    if (table.shape().parts.contains(relation.id)) {
      known.destinations.push_back({&table});
    }
  }
}

template <typename Step>
void Replayer::Feed(FollowedTable& table, Step step) {
  if (given_up_.contains(&table)) {
    return;
  }
  const std::size_t size = table.buffer().byte_count();
  try {
    step();
  } catch (const StaleTable& stale) {
    if (!scope_.history_only.contains(stale.id)) {
      throw;
    }
    given_up_.insert(&table);
  }
  writer_.NoteGrowth(static_cast<std::ptrdiff_t>(table.buffer().byte_count() - size));
}

void Replayer::Take(const sources::pgoutput::Change& change) {
  if (!is_wanted_) {
    return;
  }
  ++replayed_.change_count;
  KnownRelation& known = relations_.at(change.relation);
  for (Destination& destination : known.destinations) {
    Feed(*destination.table, [&] {
      if (!destination.route) {
        destination.route = destination.table->RouteOf(known.relation);
      }
      destination.table->Add(*destination.route, change, commit_time_);
    });
  }
}

void Replayer::Take(const sources::pgoutput::Truncate& truncate) {
  if (!is_wanted_) {
    return;
  }
  ++replayed_.change_count;
  for (FollowedTable& table : writer_.tables()) {
    Feed(table, [&] { table.Truncate(truncate.relations, commit_time_); });
  }
}

}  // namespace orrery::cli
