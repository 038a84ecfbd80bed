#include "storage/rollups/background.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

namespace orrery::rollup_storage {
namespace {

/// How often the background looks for a new commit.
constexpr std::chrono::milliseconds kLookInterval(40);
constexpr std::chrono::milliseconds kAdviceInterval(200);
constexpr std::chrono::milliseconds kDiskInterval(200);
/// While others write, the background rests for so many times as long as it has worked.
constexpr int kRestPerWork = 19;
/// Once so many queries have scanned for want of pieces, yielding to them costs more than it saves.
constexpr std::uint64_t kMissesBeforeHurrying = 16;
constexpr std::chrono::seconds kFirstRetry(2);
constexpr int kMostRetryDoublings = 9;

Priority PriorityOf(const StoredRollup& rollup) {
  return rollup.miss_count() >= kMissesBeforeHurrying ? Priority::kForeground
                                                      : Priority::kBackground;
}

}  // namespace

Background::Background(StoreParts& parts, RollupAdvisor advise)
    : parts_(parts),
      advise_(std::move(advise)),
      task_(kLookInterval, kLookInterval, [this](const Cancellation& stop) { Look(stop); }) {}

bool Background::HasNewCommit() {
  const std::shared_ptr<const Snapshot> snapshot = parts_.options.snapshot();
  const auto seen = std::exchange(seen_, snapshot);
  return seen.owner_before(snapshot) || snapshot.owner_before(seen);
}

void Background::WatchDisk() {
  if (Clock::now() < next_disk_look_) {
    return;
  }
  next_disk_look_ = Clock::now() + kDiskInterval;
  const std::int64_t spare_bytes = parts_.folder.SpareBytes();
  parts_.list.FitOnDisk(spare_bytes);
  if (std::exchange(is_disk_short_, spare_bytes < 0) && !is_disk_short_) {
    parts_.shared.needs_attention = true;
  }
}

void Background::Look(const Cancellation& stop) {
  while (!stop.is_cancelled()) {
    WatchDisk();
    const bool has_new_commit = HasNewCommit();
    if (has_new_commit || Clock::now() >= next_retry_) {
      next_retry_ = Clock::time_point::max();
      parts_.shared.needs_attention = true;
    }
    const Clock::time_point start = Clock::now();
    const bool wants_advice = parts_.options.mode == RollupMode::kNormal && start >= next_advice_;
    if (!(parts_.shared.needs_attention || wants_advice) ||
        (start < rest_until_ && (has_new_commit || parts_.options.is_loading()))) {
      return;
    }
    const std::shared_ptr<Cancellation> step = parts_.turn.TryTakeForBackground();
    if (!step) {
      return;
    }
    const absl::Cleanup end_turn = [&] { parts_.turn.End(); };
    try {
      if (wants_advice) {
        Advise(*step);
      }
      if (parts_.shared.needs_attention.exchange(false)) {
        Step(*step);
      }
    } catch (const std::exception& failure) {
      if (step->is_cancelled()) {
        parts_.shared.needs_attention = true;
        return;
      }
      parts_.Warn(
          fmt::format("The upkeep of rollups failed, and will be tried again: {}", failure.what()));
      next_retry_ = Clock::now() + kFirstRetry;
    }
    rest_until_ = Clock::now() + (Clock::now() - start) * kRestPerWork;
  }
}

void Background::Advise(const Cancellation& cancellation) {
  const absl::Cleanup rest = [&] { next_advice_ = Clock::now() + kAdviceInterval; };
  MemoryBudget memory(parts_.options.memory, {});
  advise_(*parts_.options.snapshot(),
          parts_.TaskWithin(memory, cancellation, Priority::kBackground));
}

void Background::Step(const Cancellation& cancellation) {
  MemoryBudget memory(parts_.options.memory, {});
  TaskContext task = parts_.TaskWithin(memory, cancellation, Priority::kBackground);
  parts_.list.FollowCatalog(task);
  std::vector<StoredRollupPtr> all = parts_.list.all();
  std::ranges::rotate(all, std::ranges::upper_bound(all, last_built_, {}, &StoredRollup::id));
  const Present present{parts_.options.snapshot()};
  std::vector<std::pair<StoredRollupPtr, Sources>> tidied;
  for (const StoredRollupPtr& rollup : all) {
    task.priority = PriorityOf(*rollup);
    if (std::optional<Sources> sources = Tidy(*rollup, present, task)) {
      WatchClock(*sources, present.now);
      tidied.emplace_back(rollup, std::move(*sources));
    }
  }
  // The budget shrinks with the facts, which may soon be loaded again.
  parts_.list.KeepWithinBudget(RollupList::Return::kAnyTime);
  if (is_disk_short_) {
    return;
  }
  std::map<JobName, Failure> failures;
  for (auto& [rollup, sources] : tidied) {
    if (rollup->is_discarded()) {
      continue;
    }
    task.priority = PriorityOf(*rollup);
    for (const PieceJob& job : PlanPieces(*rollup, sources, parts_.options.mode)) {
      const JobName name{rollup->id(), job.segment->id(), job.blocks};
      if (const auto failed = failures_.find(name);
          failed != failures_.end() && failed->second.retry_at > Clock::now()) {
        next_retry_ = std::min(next_retry_, failed->second.retry_at);
        failures.insert(*failed);
        continue;
      }
      last_built_ = rollup->id();
      parts_.shared.needs_attention = true;
      try {
        parts_.RunJob(*rollup, sources, job, present, task);
        failures_.erase(name);
      } catch (const Error& error) {
        cancellation.Check();
        NoteFailure(rollup, name, error);
      }
      return;
    }
    rollup->NoteComplete();
  }
  // The others were of pieces that are no longer wanted.
  failures_ = std::move(failures);
}

void Background::WatchClock(const Sources& sources, std::int64_t now) {
  for (const Source& source : sources.tables) {
    if (source.reading == Reading::kCurrent) {
      const auto times = source.table->dimension().versions().change_times;
      if (!times.empty() &&
          times.back() > AsTimeKey(now, kTimestampTzType, *source.table->layout())) {
        next_retry_ = std::min(next_retry_, Clock::now() + kFirstRetry);
      }
    }
  }
}

void Background::NoteFailure(const StoredRollupPtr& rollup, const JobName& name,
                             const Error& error) {
  Failure& failure = failures_[name];
  // The message of a bad value may quote a row, and queries report it themselves.
  if (failure.count == 0 && error.code() != ErrorCode::kBadValue) {
    parts_.Warn(
        fmt::format("A piece of rollup {} could not be built: {}", rollup->id(), error.what()));
  }
  failure.retry_at =
      Clock::now() + kFirstRetry * (1 << std::min(failure.count++, kMostRetryDoublings));
  if (error.code() == ErrorCode::kInternal || error.code() == ErrorCode::kUnsupported) {
    parts_.list.Forget(rollup, RollupList::Return::kNotSoon);
  }
}

}  // namespace orrery::rollup_storage
