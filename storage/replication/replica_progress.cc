#include "storage/replication/replica_progress.h"

#include <algorithm>

namespace orrery {

void ReplicaProgress::NoteAnswer(std::uint64_t primary_commit, Seconds primary_lag) {
  const MutexLock lock(mutex_);
  heard_at_ = Clock::now();
  is_whole_ = is_whole_ && primary_commit_ == primary_commit;
  primary_commit_ = primary_commit;
  primary_lag_ = primary_lag;
}

void ReplicaProgress::NoteWholeAsOf(Clock::time_point time) {
  const MutexLock lock(mutex_);
  whole_at_ = time - Rounded(primary_lag_);
  is_whole_ = true;
  failure_.reset();
}

void ReplicaProgress::NoteFailure(const Error& error) {
  const MutexLock lock(mutex_);
  is_whole_ = false;
  failure_ = error;
}

ReplicaProgress::Report ReplicaProgress::ReportAt(std::uint64_t own_commit) const {
  // A primary with nothing new answers several times within it.
  constexpr std::chrono::seconds kQuietTime(1);
  const MutexLock lock(mutex_);
  const Clock::time_point now = Clock::now();
  Report report{
      .lag = is_whole_ && now - heard_at_ < kQuietTime ? primary_lag_ : Seconds(now - whole_at_),
      .failure = failure_};
  if (primary_commit_) {
    report.lag_commits = *primary_commit_ - std::min(*primary_commit_, own_commit);
  }
  return report;
}

}  // namespace orrery
