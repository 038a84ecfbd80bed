#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "proto/types/error.h"
#include "runtime/cancellation.h"
#include "runtime/mutex.h"
#include "server/replica/follow_options.h"

namespace orrery {

class PrimaryLink;
class Replication;

/// The thread that keeps a replica up with its primary. It asks for news, and then for what the
/// folder lacks of the primary's last commit. So the primary keeps no queue and no record for it.
///
/// Thread safety: safe.
class Follower {
 public:
  /// `folder` is for messages, and `is_trusted` as in `PrimaryLink`. Throws: as that does.
  Follower(FollowOptions options, std::string folder, bool is_trusted, Replication& replication);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower();

  /// Waits for the primary's answer or its lack, and then for a few seconds of a copy at most.
  /// Throws: if the primary has refused the folder or the token, which waiting will not mend.
  void AwaitFirstAttempt();

 private:
  void Run();
  [[nodiscard]] std::optional<Error> Attempt();
  void CatchUp();
  /// The damaged files, unless it is too soon to ask for them again.
  [[nodiscard]] std::set<std::string> FilesToMend() const;
  void Fetch(const std::set<std::string>& to_mend);
  void Log(const std::optional<Error>& failure, const std::optional<Error>& last_failure) const;
  [[nodiscard]] std::string Explain(const Error& failure) const;

  const FollowOptions options_;
  const std::string folder_;
  const bool is_trusted_;
  Replication& replication_;
  Cancellation stop_;
  /// Null after a failure, so that the next attempt connects anew and reads the token again.
  std::unique_ptr<PrimaryLink> link_;
  bool is_link_new_ = true;
  Cancellation::Clock::time_point next_mending_;

  Mutex mutex_;
  Condition changed_;
  /// The primary has begun to send, so it has accepted the folder and the token.
  bool is_accepted_ ABSL_GUARDED_BY(mutex_) = false;
  bool has_attempted_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Error> failure_ ABSL_GUARDED_BY(mutex_);
  std::thread thread_;
};

}  // namespace orrery
