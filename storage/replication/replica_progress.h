#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "proto/types/error.h"
#include "runtime/mutex.h"

namespace orrery {

/// How far a replica is behind. It rests on the replica's own clock alone.
///
/// Thread safety: safe.
class ReplicaProgress {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  struct Report {
    /// Commits that the primary was last heard to have beyond the replica's. None before that.
    std::optional<std::uint64_t> lag_commits;
    /// The time since the replica is last known to have had every commit, or 0 while it has.
    Seconds lag{0};
    /// Why the last attempt to follow failed.
    std::optional<Error> failure;
  };

  /// `age` is that of the replica's last commit.
  explicit ReplicaProgress(Seconds age) : whole_at_(Clock::now() - Rounded(age)) {}

  /// The primary has answered. It has a lag of its own if it is a replica too.
  void NoteAnswer(std::uint64_t primary_commit, Seconds primary_lag);
  /// The replica has all that the primary had at `time`.
  void NoteWholeAsOf(Clock::time_point time);
  void NoteFailure(const Error& error);

  [[nodiscard]] Report ReportAt(std::uint64_t own_commit) const;

 private:
  [[nodiscard]] static Clock::duration Rounded(Seconds time) {
    return std::chrono::duration_cast<Clock::duration>(time);
  }

  mutable Mutex mutex_;
  Clock::time_point whole_at_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point heard_at_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::uint64_t> primary_commit_ ABSL_GUARDED_BY(mutex_);
  Seconds primary_lag_ ABSL_GUARDED_BY(mutex_){0};
  /// Since the last answer.
  bool is_whole_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Error> failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery
