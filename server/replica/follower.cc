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
  const auto end = Cancellation::Clock::now() + 2s;
  const MutexLock lock(mutex_);
  while (!has_attempted_ && Cancellation::Clock::now() < end) {
    changed_.WaitFor(mutex_, end - Cancellation::Clock::now());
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
  // A token that may not follow should fail now, and not at the next commit.
  if (theirs != own || is_link_new) {
    if (!replication_.has_data()) {
      spdlog::info("taking the first copy of {}", options_.primary);
    }
    SnapshotReceiver& receiver = replication_.receiver();
    link_->Fetch(receiver.Begin(stop_), [&](const SnapshotPiece& piece) { receiver.Take(piece); });
    if (theirs != own) {
      receiver.Finish(stop_);
    }
  }
  progress.NoteWholeAsOf(answered_at);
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
