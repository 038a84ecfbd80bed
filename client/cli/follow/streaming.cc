#include "client/cli/follow/streaming.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "client/cli/follow/change_writer.h"
#include "client/cli/follow/replayer.h"
#include "client/cli/terminal/messages.h"
#include "client/sources/counted.h"

namespace orrery::cli {
namespace {

/// The least time from one commit to the next, which bounds their cost to Orrery.
constexpr absl::Duration kBatchInterval = absl::Milliseconds(200);
/// The same, if the source's log has grown only by what is not followed; and if it has not grown.
constexpr absl::Duration kIdleInterval = absl::Milliseconds(500);
constexpr absl::Duration kHeartbeatInterval = absl::Seconds(10);
/// A backlog is committed in steps of this much reading.
constexpr absl::Duration kMaxReadingTime = absl::Seconds(1);
/// A stream that is silent for so long has no backlog.
constexpr absl::Duration kQuietTime = absl::Milliseconds(20);
constexpr absl::Duration kLagReportInterval = absl::Seconds(10);
/// A commit that waits for a synchronous standby may be waiting for this very follower.
constexpr absl::Duration kMaxVisibilityWait = absl::Seconds(2);

class LagReport {
 public:
  /// `lag` is how long the oldest of the changes took from the source's commit to Orrery's.
  void Add(std::uint64_t change_count, absl::Duration lag, std::uint64_t bytes_behind) {
    change_count_ += change_count;
    worst_lag_ = std::max(worst_lag_, lag);
    const absl::Time now = absl::Now();
    if (change_count_ == 0 || now - last_said_ < kLagReportInterval) {
      return;
    }
    Say("Applied {} with a lag of up to {:.2f} s. {} of the source's log are still to be read.",
        sources::Counted(change_count_, "change"), absl::ToDoubleSeconds(worst_lag_),
        SizeText(bytes_behind));
    *this = {};
    last_said_ = now;
  }

 private:
  std::uint64_t change_count_ = 0;
  absl::Duration worst_lag_;
  absl::Time last_said_ = absl::InfinitePast();
};

class Streaming {
 public:
  Streaming(const WriteContext& context, const sources::CatalogScope& scope,
            std::vector<FollowedTable> tables, FollowRecord& record)
      : context_(context),
        shape_query_(scope.Query()),
        record_(record),
        writer_(context, std::move(tables)),
        replayer_(context, writer_, {*record.position, sources::ParseMoment(record.copied)}),
        awaited_(context.slot.Now()),
        clock_lead_(awaited_.clock - absl::Now()) {}

  void Run() {
    do {
      Gather();
    } while (Commit());
  }

 private:
  [[nodiscard]] absl::Time SourceClock() const { return absl::Now() + clock_lead_; }

  void Gather() {
    const absl::Time began = absl::Now();
    const absl::Time began_in_source = SourceClock();
    while (true) {
      const Replayed& replayed = replayer_.replayed();
      const bool was_quiet = !replayer_.Advance(kQuietTime);
      const absl::Time now = absl::Now();
      const bool has_moved = replayer_.position() > *record_.position;
      const absl::Duration interval = replayed.change_count > 0 ? kBatchInterval
                                      : has_moved               ? kIdleInterval
                                                                : kHeartbeatInterval;
      if (now - last_commit_ >= interval && (was_quiet || replayed.last_commit >= began_in_source ||
                                             now - began >= kMaxReadingTime)) {
        return;
      }
    }
  }

  /// A transaction is in the stream a little before the catalog shows what it has redefined.
  sources::Moment AwaitVisibility(const std::vector<sources::Xid>& xids) {
    const absl::Time deadline = absl::Now() + kMaxVisibilityWait;
    while (true) {
      sources::Moment now = context_.slot.Now();
      clock_lead_ = now.clock - absl::Now();
      if (std::ranges::all_of(xids, [&](sources::Xid xid) { return now.visibility.Sees(xid); }) ||
          absl::Now() > deadline) {
        return now;
      }
      absl::SleepFor(absl::Milliseconds(1));
    }
  }

  bool Commit() {
    last_commit_ = absl::Now();
    const Replayed replayed = std::exchange(replayer_.replayed(), {});
    const sources::Moment now = AwaitVisibility(replayed.xids);
    const std::string& slot = context_.slot.name();
    std::string shape = context_.slot.Read(shape_query_);
    const bool has_new_stamps = shape != record_.shape.text();
    if (has_new_stamps) {
      const sources::CatalogShape old =
          std::exchange(record_.shape, sources::CatalogShape(std::move(shape)));
      if (record_.shape.Since(old).any) {
        return false;
      }
    }
    writer_.Finish();
    if (has_new_stamps) {
      SaveFollowNotes(context_.session, slot, record_);
    }

    const sources::Lsn position = replayer_.position();
    absl::Time source_time = std::max(replayed.last_commit, absl::UnixEpoch());
    if (position >= awaited_.log_end) {
      source_time = std::max(source_time, (position >= now.log_end ? now : awaited_).clock);
      awaited_ = now;
    }
    MovePosition(context_.session, slot, record_, position, source_time);
    context_.session.Execute("COMMIT");
    replayer_.Confirm();
    lag_report_.Add(replayed.change_count, SourceClock() - replayed.first_commit,
                    now.log_end - std::min(position, now.log_end));
    return true;
  }

  const WriteContext& context_;
  std::string shape_query_;
  FollowRecord& record_;
  ChangeWriter writer_;
  Replayer replayer_;
  /// Once the stream has passed it, the copy is at least as new as its clock.
  sources::Moment awaited_;
  absl::Duration clock_lead_;
  absl::Time last_commit_ = absl::InfinitePast();
  LagReport lag_report_;
};

}  // namespace

void StreamUntilRedefined(const WriteContext& context, const sources::CatalogScope& scope,
                          std::vector<FollowedTable> tables, FollowRecord& record) {
  Streaming(context, scope, std::move(tables), record).Run();
}

}  // namespace orrery::cli
