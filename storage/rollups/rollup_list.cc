#include "storage/rollups/rollup_list.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "storage/files/frames.h"

namespace orrery::rollup_storage {
namespace {

constexpr std::uint64_t kBudgetDivisor = 10;
constexpr std::chrono::minutes kRefusalTime(10);
constexpr std::size_t kMostRefusals = 256;
/// Those that have gone unused for so long are the first to go.
constexpr std::chrono::minutes kIdleTime(5);

std::uint64_t DigestOfShape(const RollupDefinition& definition) {
  return Digest(NumberOf(definition.tables.front().id), Checksum(definition.shape));
}

std::uint64_t MeasureFacts(const DatabaseState& state) {
  std::uint64_t bytes = 0;
  for (const auto& [id, table] : state.stored_tables()) {
    for (const SegmentState& segment : table->state().segments) {
      bytes += table->definition().is_temporary() ? 0 : segment.file->summary().file.bytes;
    }
  }
  return bytes;
}

/// Null if none is learned. One that cannot fit at all goes first, then the longest idle, and else
/// the largest.
StoredRollupPtr ChooseVictim(const std::vector<StoredRollupPtr>& rollups, std::uint64_t budget,
                             RollupTime now) {
  const RollupTime idle_since = now - kIdleTime;
  StoredRollupPtr victim;
  std::tuple<bool, RollupTime::duration, std::uint64_t> worst;
  for (const StoredRollupPtr& rollup : rollups) {
    const RollupStatus status = rollup->status();
    const std::tuple rank{status.disk_bytes > budget,
                          idle_since - std::min(status.last_used, idle_since), status.disk_bytes};
    if (status.views.empty() && (!victim || rank > worst)) {
      victim = rollup;
      worst = rank;
    }
  }
  return victim;
}

}  // namespace

void RollupList::Adopt(std::vector<RollupFolder::Found> found) {
  const MutexLock lock(mutex_);
  for (auto& [rollup, was_declared] : found) {
    last_id_ = rollup->id();
    if (was_declared) {
      declared_.insert(rollup->id());
    }
    rollups_.push_back(std::move(rollup));
  }
}

std::vector<StoredRollupPtr> RollupList::all() const {
  const MutexLock lock(mutex_);
  return rollups_;
}

std::uint64_t RollupList::budget_bytes() const {
  return std::min(WantedBudget(), disk_room_bytes_.load());
}

std::uint64_t RollupList::WantedBudget() const {
  if (options_.budget_bytes || options_.mode != RollupMode::kNormal) {
    return options_.budget_bytes.value_or(std::numeric_limits<std::int64_t>::max());
  }
  const std::shared_ptr<const Snapshot> snapshot = options_.snapshot();
  const MutexLock lock(mutex_);
  if (measured_.owner_before(snapshot) || snapshot.owner_before(measured_)) {
    measured_ = snapshot;
    fact_bytes_ = MeasureFacts(dynamic_cast<const DatabaseState&>(*snapshot));
  }
  return fact_bytes_ / kBudgetDivisor;
}

std::uint64_t RollupList::learned_bytes() const {
  std::uint64_t bytes = 0;
  for (const StoredRollupPtr& rollup : all()) {
    const RollupStatus status = rollup->status();
    bytes += status.views.empty() ? status.disk_bytes : 0;
  }
  return bytes;
}

StoredRollupPtr RollupList::Find(const RollupDefinition& definition,
                                 std::uint64_t types_digest) const {
  const auto found = std::ranges::find_if(rollups_, [&](const StoredRollupPtr& rollup) {
    return rollup->types_digest() == types_digest && rollup->definition().IsSameAs(definition);
  });
  return found != rollups_.end() ? *found : nullptr;
}

StoredRollupPtr RollupList::Add(RollupDefinition definition, std::uint64_t types_digest) {
  rollups_.push_back(
      std::make_shared<StoredRollup>(++last_id_, std::move(definition), types_digest, shared_));
  shared_.needs_attention = true;
  return rollups_.back();
}

void RollupList::Drop(const StoredRollupPtr& rollup) {
  rollup->Discard();
  declared_.erase(rollup->id());
  std::erase(rollups_, rollup);
}

StoredRollupPtr RollupList::Learn(RollupDefinition definition, std::uint64_t types_digest) {
  const MutexLock lock(mutex_);
  if (StoredRollupPtr known = Find(definition, types_digest)) {
    return known;
  }
  while (!refusals_.empty() && refusals_.front().until < options_.clock()) {
    refusals_.pop_front();
  }
  if (options_.budget_bytes == 0 ||
      std::ranges::count(refusals_, DigestOfShape(definition), &Refusal::digest) > 0) {
    return nullptr;
  }
  if (rollups_.size() - declared_.size() >= kMostLearnedRollups) {
    Drop(std::ranges::min(rollups_, {}, [](const StoredRollupPtr& rollup) {
      return std::pair(rollup->is_declared(), rollup->status().last_used);
    }));
  }
  return Add(std::move(definition), types_digest);
}

void RollupList::Forget(const StoredRollupPtr& rollup, Return when) {
  const MutexLock lock(mutex_);
  if (rollup->is_declared()) {
    return;
  }
  Drop(rollup);
  if (when == Return::kNotSoon) {
    if (refusals_.size() == kMostRefusals) {
      refusals_.pop_front();
    }
    refusals_.push_back({DigestOfShape(rollup->definition()), options_.clock() + kRefusalTime});
  }
}

bool RollupList::MayDeclareOthers(const DatabaseState& state) const {
  return !bound_views_ || !state.catalog().views().KeysChangedSince(*bound_views_).empty() ||
         std::ranges::any_of(bound_tables_, [&](const auto& table) {
           const LayoutPtr layout = state.catalog().tables().Get(table.first);
           return !layout || layout != table.second.lock();
         });
}

void RollupList::Declare(const DatabaseState& state, const TaskContext& context) {
  std::vector<DeclaredRollup> wanted = options_.computer.declared(state, context);
  bound_views_ = state.catalog().views();
  bound_tables_.clear();
  const MutexLock lock(mutex_);
  std::map<std::uint64_t, std::vector<std::uint64_t>> views;
  for (auto& [view, definition] : wanted) {
    if (const std::optional<Sources> sources = Sources::Find(definition, state, 0)) {
      for (const Source& source : sources->tables) {
        bound_tables_[source.table->definition().id] = source.table->layout();
      }
      const StoredRollupPtr known = Find(definition, sources->types_digest);
      views[(known ? known : Add(std::move(definition), sources->types_digest))->id()].push_back(
          view);
    }
  }
  for (const StoredRollupPtr& rollup : std::vector(rollups_)) {
    if (const auto found = views.find(rollup->id()); found != views.end()) {
      rollup->SetViews(std::move(found->second));
      declared_.insert(rollup->id());
    } else if (declared_.contains(rollup->id())) {
      Drop(rollup);
    }
  }
}

void RollupList::FollowCatalog(const TaskContext& context) {
  const MutexLock following(following_);
  // Listed first, so that none is judged by a commit that is older than itself.
  const std::vector<StoredRollupPtr> earlier = all();
  const std::shared_ptr<const Snapshot> snapshot = options_.snapshot();
  const auto& state = dynamic_cast<const DatabaseState&>(*snapshot);
  if (MayDeclareOthers(state)) {
    Declare(state, context);
  }
  for (const StoredRollupPtr& rollup : earlier) {
    if (!rollup->SourcesIn(state, 0)) {
      const MutexLock lock(mutex_);
      Drop(rollup);
    }
  }
}

void RollupList::FitOnDisk(std::int64_t spare_bytes) {
  disk_room_bytes_ =
      std::max<std::int64_t>(static_cast<std::int64_t>(learned_bytes()) + spare_bytes, 0);
  if (spare_bytes < 0) {
    KeepWithinBudget(Return::kAnyTime);
  }
}

void RollupList::KeepWithinBudget(Return when) {
  while (learned_bytes() > 0 && learned_bytes() > budget_bytes()) {
    if (const StoredRollupPtr victim = ChooseVictim(all(), budget_bytes(), options_.clock())) {
      Forget(victim, when);
    }
  }
}

}  // namespace orrery::rollup_storage
