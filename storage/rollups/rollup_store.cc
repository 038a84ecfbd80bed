#include "storage/rollups/rollup_store.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "proto/types/error.h"
#include "runtime/periodic_task.h"
#include "storage/rollups/piece_builder.h"
#include "storage/rollups/rollup_list.h"

namespace orrery {
namespace rollup_storage {
namespace {

using StoreClock = std::chrono::steady_clock;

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
/// The share of the memory that the keys of all pieces may take.
constexpr std::size_t kLastingMemoryDivisor = 16;

/// The last commit, as of one moment.
struct Present {
  std::shared_ptr<const Snapshot> snapshot;
  std::int64_t now = absl::ToUnixMicros(absl::Now());
};

Priority PriorityOf(const StoredRollup& rollup) {
  return rollup.miss_count() >= kMissesBeforeHurrying ? Priority::kForeground
                                                      : Priority::kBackground;
}

class Store final : public RollupStore {
 public:
  explicit Store(RollupOptions options)
      : options_(std::move(options)),
        lasting_(options_.resident_memory, {.cap =
                                                [this] {
                                                  return options_.resident_memory.limit_bytes() /
                                                         kLastingMemoryDivisor;
                                                }}),
        shared_{.copies = PieceCopies(options_.total_memory),
                .warn = options_.warn,
                .clock = options_.clock},
        folder_(options_.folder),
        list_(options_, shared_) {
    try {
      const Cancellation never;
      MemoryBudget memory(options_.memory, {});
      list_.Adopt(folder_.Load(*options_.snapshot(), shared_, lasting_));
      list_.FollowCatalog(TaskWithin(memory, never, Priority::kForeground));
      list_.KeepWithinBudget(RollupList::Return::kAnyTime);
    } catch (const Error& error) {
      Warn(fmt::format("The rollups could not be read: {}", error.what()));
    }
  }

  void Start(RollupAdvisor advise) override {
    advise_ = std::move(advise);
    if (options_.mode != RollupMode::kFrozen) {
      background_.emplace(kLookInterval, kLookInterval,
                          [this](const Cancellation& stop) { Look(stop); });
    }
  }

  void Stop() override {
    {
      const MutexLock lock(mutex_);
      // It waits for ever, so the background takes no more turns.
      ++requests_;
      step_->Cancel();
    }
    background_.reset();
  }

  [[nodiscard]] RollupMode mode() const override { return options_.mode; }
  [[nodiscard]] RollupTime now() const override { return options_.clock(); }
  [[nodiscard]] std::uint64_t budget_bytes() const override { return list_.budget_bytes(); }
  [[nodiscard]] std::uint64_t learned_bytes() const override { return list_.learned_bytes(); }

  [[nodiscard]] std::vector<RollupPtr> All() const override {
    const std::vector<StoredRollupPtr> all = list_.all();
    return {all.begin(), all.end()};
  }

  [[nodiscard]] std::vector<RollupPtr> Of(TableId facts) const override {
    std::vector<RollupPtr> rollups = All();
    std::erase_if(rollups, [&](const RollupPtr& rollup) {
      return rollup->definition().tables.front().id != facts;
    });
    return rollups;
  }

  [[nodiscard]] std::vector<RollupReport> Report(const Snapshot& snapshot, std::int64_t now,
                                                 const Cancellation& cancellation) override {
    MemoryBudget memory(options_.memory, {});
    const TaskContext task = TaskWithin(memory, cancellation, Priority::kForeground);
    list_.FollowCatalog(task);
    std::vector<RollupReport> reports;
    for (const StoredRollupPtr& rollup : list_.all()) {
      if (std::optional<Sources> sources = rollup->SourcesIn(snapshot, now)) {
        const Coverage coverage = rollup->Survey(*sources, task);
        reports.push_back({rollup, coverage.rows ? coverage.rows->row_count() : 0,
                           coverage.rows ? coverage.covered->row_count() : 0});
      }
    }
    return reports;
  }

  RollupPtr Learn(RollupDefinition definition, std::span<const Table* const> tables) override {
    const std::shared_ptr<const Snapshot> snapshot = options_.snapshot();
    const std::optional<Sources> asked = Sources::Find(definition, tables, 0);
    const std::optional<Sources> last = Sources::Find(definition, *snapshot, 0);
    if (!asked || !last || asked->types_digest != last->types_digest) {
      return nullptr;
    }
    return list_.Learn(std::move(definition), last->types_digest);
  }

  void Forget(std::uint64_t id) override {
    for (const StoredRollupPtr& rollup : list_.all()) {
      if (rollup->id() == id) {
        list_.Forget(rollup, RollupList::Return::kAnyTime);
      }
    }
  }

  void Build(std::uint64_t id, const Cancellation& cancellation) override {
    BuildIf([&](const Rollup& rollup) { return rollup.id() == id; }, cancellation);
  }

  void Refresh(std::uint64_t view, const Cancellation& cancellation) override {
    BuildIf(
        [&](const Rollup& rollup) { return std::ranges::count(rollup.status().views, view) > 0; },
        cancellation);
  }

  void Sweep(const Cancellation& cancellation) override {
    {
      const MutexLock lock(mutex_);
      step_->Cancel();
    }
    WorkForRequest(cancellation, [&](const TaskContext& task) {
      const Present present{options_.snapshot()};
      for (const StoredRollupPtr& rollup : list_.all()) {
        static_cast<void>(Tidy(*rollup, present, task));
      }
    });
  }

 private:
  /// A rollup, a segment, and the blocks of a piece.
  using JobName = std::tuple<std::uint64_t, std::uint64_t, BlockRange>;
  struct Failure {
    int count = 0;
    StoreClock::time_point retry_at;
  };

  void Warn(const std::string& message) const {
    if (options_.warn) {
      options_.warn(message);
    }
  }

  [[nodiscard]] TaskContext TaskWithin(MemoryBudget& memory, const Cancellation& cancellation,
                                       Priority priority) const {
    return {options_.scheduler, memory, cancellation, priority, options_.spill};
  }

  /// Removes its stale pieces, and gives its tables. Requires: the turn.
  static std::optional<Sources> Tidy(StoredRollup& rollup, const Present& present,
                                     const TaskContext& task) {
    std::optional<Sources> sources = rollup.SourcesIn(*present.snapshot, present.now);
    if (sources) {
      rollup.RemoveStale(*sources, task);
    }
    return sources;
  }

  void RunJob(StoredRollup& rollup, Sources& sources, const PieceJob& job, const Present& present,
              const TaskContext& task) {
    BuildPiece(rollup, sources, job,
               {options_, folder_, shared_.key_digests, lasting_,
                dynamic_cast<const DatabaseState&>(*present.snapshot), present.now, task});
    list_.KeepWithinBudget(RollupList::Return::kNotSoon);
  }

  void EndTurn() {
    const MutexLock lock(mutex_);
    is_working_ = false;
    turn_ended_.NotifyAll();
  }

  void WorkForRequest(const Cancellation& cancellation,
                      const std::function<void(const TaskContext&)>& work) {
    {
      const WaitScope waiting(cancellation);
      const MutexLock lock(mutex_);
      ++requests_;
      const absl::Cleanup leave = [&] {
        mutex_.AssertHeld();
        --requests_;
      };
      while (is_working_) {
        cancellation.Check();
        turn_ended_.WaitFor(mutex_, Cancellation::kCheckInterval);
      }
      is_working_ = true;
    }
    const absl::Cleanup end_turn = [&] { EndTurn(); };
    MemoryBudget memory(options_.memory, {});
    const TaskContext task = TaskWithin(memory, cancellation, Priority::kForeground);
    list_.FollowCatalog(task);
    work(task);
  }

  void BuildIf(const std::function<bool(const Rollup&)>& is_wanted,
               const Cancellation& cancellation) {
    WorkForRequest(cancellation, [&](const TaskContext& task) {
      const Present present{options_.snapshot()};
      for (const StoredRollupPtr& rollup : list_.all()) {
        std::optional<Sources> sources =
            is_wanted(*rollup) ? Tidy(*rollup, present, task) : std::nullopt;
        if (sources) {
          Complete(*rollup, *sources, present, task);
        }
      }
    });
  }

  void Complete(StoredRollup& rollup, Sources& sources, const Present& present,
                const TaskContext& task) {
    const std::shared_ptr<const PieceLists> lists = rollup.pieces();
    for (const auto& [segment, pieces] : *lists) {
      for (const PiecePtr& piece : pieces) {
        static_cast<void>(rollup.CheckIntact(piece, task));
      }
    }
    while (!rollup.is_discarded()) {
      const std::vector<PieceJob> jobs = PlanPieces(rollup, sources, options_.mode);
      if (jobs.empty()) {
        return;
      }
      task.cancellation.Check();
      RunJob(rollup, sources, jobs.front(), present, task);
    }
  }

  // The rest is the background's.

  [[nodiscard]] bool HasNewCommit() {
    const std::shared_ptr<const Snapshot> snapshot = options_.snapshot();
    const auto seen = std::exchange(seen_, snapshot);
    return seen.owner_before(snapshot) || snapshot.owner_before(seen);
  }

  /// Also while the background yields, since a load is what fills the disk.
  void WatchDisk() {
    if (StoreClock::now() < next_disk_look_) {
      return;
    }
    next_disk_look_ = StoreClock::now() + kDiskInterval;
    const std::int64_t spare_bytes = folder_.SpareBytes();
    list_.FitOnDisk(spare_bytes);
    if (std::exchange(is_disk_short_, spare_bytes < 0) && !is_disk_short_) {
      shared_.needs_attention = true;
    }
  }

  void Look(const Cancellation& stop) {
    while (!stop.is_cancelled()) {
      WatchDisk();
      const bool has_new_commit = HasNewCommit();
      if (has_new_commit || StoreClock::now() >= next_retry_) {
        next_retry_ = StoreClock::time_point::max();
        shared_.needs_attention = true;
      }
      const StoreClock::time_point start = StoreClock::now();
      const bool wants_advice = options_.mode == RollupMode::kNormal && start >= next_advice_;
      if (!(shared_.needs_attention || wants_advice) ||
          (start < rest_until_ && (has_new_commit || options_.is_loading()))) {
        return;
      }
      std::shared_ptr<Cancellation> step;
      {
        const MutexLock lock(mutex_);
        if (is_working_ || requests_ > 0) {
          return;
        }
        is_working_ = true;
        step = step_ = std::make_shared<Cancellation>();
      }
      const absl::Cleanup end_turn = [&] { EndTurn(); };
      try {
        if (wants_advice) {
          Advise(*step);
        }
        if (shared_.needs_attention.exchange(false)) {
          Step(*step);
        }
      } catch (const std::exception& failure) {
        if (step->is_cancelled()) {
          shared_.needs_attention = true;
          return;
        }
        Warn(fmt::format("The upkeep of rollups failed, and will be tried again: {}",
                         failure.what()));
        next_retry_ = StoreClock::now() + kFirstRetry;
      }
      rest_until_ = StoreClock::now() + (StoreClock::now() - start) * kRestPerWork;
    }
  }

  void Advise(const Cancellation& cancellation) {
    const absl::Cleanup rest = [&] { next_advice_ = StoreClock::now() + kAdviceInterval; };
    MemoryBudget memory(options_.memory, {});
    advise_(*options_.snapshot(), TaskWithin(memory, cancellation, Priority::kBackground));
  }

  /// Removes what is stale, and builds one piece. The rollups take turns.
  void Step(const Cancellation& cancellation) {
    MemoryBudget memory(options_.memory, {});
    TaskContext task = TaskWithin(memory, cancellation, Priority::kBackground);
    list_.FollowCatalog(task);
    std::vector<StoredRollupPtr> all = list_.all();
    std::ranges::rotate(all, std::ranges::upper_bound(all, last_built_, {}, &StoredRollup::id));
    const Present present{options_.snapshot()};
    std::vector<std::pair<StoredRollupPtr, Sources>> tidied;
    for (const StoredRollupPtr& rollup : all) {
      task.priority = PriorityOf(*rollup);
      if (std::optional<Sources> sources = Tidy(*rollup, present, task)) {
        WatchClock(*sources, present.now);
        tidied.emplace_back(rollup, std::move(*sources));
      }
    }
    // The budget shrinks with the facts, which may soon be loaded again.
    list_.KeepWithinBudget(RollupList::Return::kAnyTime);
    if (is_disk_short_) {
      return;
    }
    std::map<JobName, Failure> failures;
    for (auto& [rollup, sources] : tidied) {
      if (rollup->is_discarded()) {
        continue;
      }
      task.priority = PriorityOf(*rollup);
      for (const PieceJob& job : PlanPieces(*rollup, sources, options_.mode)) {
        const JobName name{rollup->id(), job.segment->id(), job.blocks};
        if (const auto failed = failures_.find(name);
            failed != failures_.end() && failed->second.retry_at > StoreClock::now()) {
          next_retry_ = std::min(next_retry_, failed->second.retry_at);
          failures.insert(*failed);
          continue;
        }
        last_built_ = rollup->id();
        shared_.needs_attention = true;
        try {
          RunJob(*rollup, sources, job, present, task);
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

  /// A version that is dated in the future makes pieces stale without a commit.
  void WatchClock(const Sources& sources, std::int64_t now) {
    for (const Source& source : sources.tables) {
      if (source.reading == Reading::kCurrent) {
        const auto times = source.table->dimension().versions().change_times;
        if (!times.empty() &&
            times.back() > AsTimeKey(now, kTimestampTzType, *source.table->layout())) {
          next_retry_ = std::min(next_retry_, StoreClock::now() + kFirstRetry);
        }
      }
    }
  }

  void NoteFailure(const StoredRollupPtr& rollup, const JobName& name, const Error& error) {
    Failure& failure = failures_[name];
    // The message of a bad value may quote a row, and queries report it themselves.
    if (failure.count == 0 && error.code() != ErrorCode::kBadValue) {
      Warn(fmt::format("A piece of rollup {} could not be built: {}", rollup->id(), error.what()));
    }
    failure.retry_at =
        StoreClock::now() + kFirstRetry * (1 << std::min(failure.count++, kMostRetryDoublings));
    if (error.code() == ErrorCode::kInternal || error.code() == ErrorCode::kUnsupported) {
      list_.Forget(rollup, RollupList::Return::kNotSoon);
    }
  }

  const RollupOptions options_;
  MemoryBudget lasting_;
  SharedByRollups shared_;
  /// For the holder of the turn.
  RollupFolder folder_;
  RollupList list_;

  /// One request, or else the background, has the turn to build and remove pieces.
  Mutex mutex_;
  Condition turn_ended_;
  bool is_working_ ABSL_GUARDED_BY(mutex_) = false;
  /// Those that wait for it.
  std::size_t requests_ ABSL_GUARDED_BY(mutex_) = 0;
  std::shared_ptr<Cancellation> step_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Cancellation>();

  RollupAdvisor advise_;
  std::weak_ptr<const Snapshot> seen_;
  std::uint64_t last_built_ = 0;
  std::map<JobName, Failure> failures_;
  StoreClock::time_point next_retry_ = StoreClock::time_point::max();
  StoreClock::time_point next_advice_;
  StoreClock::time_point next_disk_look_;
  bool is_disk_short_ = false;
  StoreClock::time_point rest_until_;
  std::optional<PeriodicTask> background_;
};

}  // namespace
}  // namespace rollup_storage

std::unique_ptr<RollupStore> RollupStore::Open(RollupOptions options) {
  return std::make_unique<rollup_storage::Store>(std::move(options));
}

}  // namespace orrery
