#include "server/replica/follower.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "server/replica/primary_link.h"
#include "storage/replication/replication.h"

namespace orrery {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kWaitForAcceptance(30);
constexpr std::chrono::seconds kWaitForFirstCopy(2);
/// The primary's copy may be damaged too, or the disk too full, and commits must not wait for that.
constexpr std::chrono::minutes kPauseAfterFailedMending(10);

/// The primary has turned it away.
bool IsRefusal(const Error& failure) {
  return failure.code() == ErrorCode::kConstraint ||
         failure.code() == ErrorCode::kPermissionDenied ||
         failure.code() == ErrorCode::kUnsupported;
}

/// Asking again costs little, but a copy that fails at its end costs as much each time.
std::chrono::milliseconds LongestPauseAfter(const Error& failure) {
  if (failure.code() == ErrorCode::kUnavailable) {
    return 500ms;
  }
  return IsRefusal(failure) ? 2s : 30s;
}

}  // namespace

Follower::Follower(FollowOptions options, std::string folder, bool is_trusted,
                   Replication& replication)
    : options_(std::move(options)),
      folder_(std::move(folder)),
      is_trusted_(is_trusted),
      replication_(replication),
      link_(std::make_unique<PrimaryLink>(options_, is_trusted, stop_)),
      thread_([this] { Run(); }) {}

Follower::~Follower() {
  {
    const MutexLock lock(mutex_);
    stop_.Cancel();
  }
  changed_.NotifyAll();
  thread_.join();
}

void Follower::AwaitFirstAttempt() {
  const auto start = Cancellation::Clock::now();
  const MutexLock lock(mutex_);
  while (!has_attempted_ && Cancellation::Clock::now() - start <
                                (is_accepted_ ? kWaitForFirstCopy : kWaitForAcceptance)) {
    changed_.WaitFor(mutex_, Cancellation::kCheckInterval);
  }
  if (failure_ && IsRefusal(*failure_)) {
    throw Error(failure_->kind(), Explain(*failure_));
  }
}

void Follower::Run() {
  for (std::chrono::milliseconds pause{0}; !stop_.is_cancelled();) {
    const std::optional<Error> failure = Attempt();
    const MutexLock lock(mutex_);
    if (stop_.is_cancelled()) {
      return;
    }
    if (!has_attempted_ || failure || failure_) {
      Log(failure, failure_);
    }
    has_attempted_ = true;
    failure_ = failure;
    changed_.NotifyAll();
    pause = failure ? std::min(2 * pause + 25ms, LongestPauseAfter(*failure)) : 0ms;
    if (failure) {
      changed_.WaitFor(mutex_, pause);
    }
  }
}

std::optional<Error> Follower::Attempt() {
  std::optional<Error> failure;
  try {
    CatchUp();
    return std::nullopt;
  } catch (const Error& error) {
    failure = error;
  } catch (const std::exception& exception) {
    failure = Error(ErrorCode::kInternal, exception.what());
  }
  replication_.progress().NoteFailure(*failure);
  link_.reset();
  is_link_new_ = true;
  return failure;
}

void Follower::CatchUp() {
  if (!link_) {
    link_ = std::make_unique<PrimaryLink>(options_, is_trusted_, stop_);
  }
  ReplicaProgress& progress = replication_.progress();
  const CommitPosition own = replication_.last_commit();
  const bool is_link_new = std::exchange(is_link_new_, false);
  const v1::DescribeServerResponse primary = link_->Describe(is_link_new ? "" : own.ToString());
  replication_.NoteFollowedChain(
      {primary.origin(), {primary.run_ids().begin(), primary.run_ids().end()}});
  const CommitPosition theirs = CommitPosition::Parse(primary.commit());
  progress.NoteAnswer(theirs.number, ReplicaProgress::Seconds(primary.lag_seconds()));
  const auto answered_at = ReplicaProgress::Clock::now();
  const std::set<std::string> to_mend = FilesToMend();
  const bool lacks_some = theirs != own || !to_mend.empty();
  // A token that may not follow should fail now, and not at the next commit.
  if (lacks_some || is_link_new) {
    if (!replication_.has_data()) {
      spdlog::info("taking the first copy of {}", options_.primary);
    }
    Fetch(to_mend);
    if (lacks_some) {
      replication_.receiver().Finish(stop_);
    }
    for (const std::string& name : to_mend) {
      spdlog::warn("{}/{} was damaged, and has been replaced from {}.", folder_, name,
                   options_.primary);
    }
  }
  progress.NoteWholeAsOf(answered_at);
}

std::set<std::string> Follower::FilesToMend() const {
  return Cancellation::Clock::now() < next_mending_ ? std::set<std::string>()
                                                    : replication_.receiver().DamagedFiles();
}

void Follower::Fetch(const std::set<std::string>& to_mend) {
  SnapshotReceiver& receiver = replication_.receiver();
  try {
    link_->Fetch(receiver.Begin(stop_, to_mend), [&](const SnapshotPiece& piece) {
      receiver.Take(piece);
      const MutexLock lock(mutex_);
      is_accepted_ = true;
    });
  } catch (const Error& error) {
    const bool may_last =
        error.code() == ErrorCode::kDataLoss || error.code() == ErrorCode::kResourceExhausted;
    // Otherwise this attempt has failed on more damage, which the next one mends too.
    if (may_last && !to_mend.empty() && receiver.DamagedFiles() == to_mend) {
      next_mending_ = Cancellation::Clock::now() + kPauseAfterFailedMending;
    }
    throw;
  }
}

void Follower::Log(const std::optional<Error>& failure,
                   const std::optional<Error>& last_failure) const {
  if (!failure) {
    spdlog::info("following {} commit={}", options_.primary, replication_.last_commit().ToString());
  } else if (!last_failure || last_failure->code() != failure->code()) {
    spdlog::log(
        failure->code() == ErrorCode::kUnavailable ? spdlog::level::warn : spdlog::level::err, "{}",
        Explain(*failure));
  }
}

std::string Follower::Explain(const Error& failure) const {
  return fmt::format("{} cannot follow {}. {}", folder_, options_.primary, failure.what());
}

}  // namespace orrery
