#include "engine/plan/rollups/learner.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <utility>

#include "engine/plan/rollups/bound_shape.h"
#include "engine/plan/rollups/shape_trials.h"
#include "proto/types/error.h"

namespace orrery::planning {
namespace {

constexpr std::size_t kMaxWishes = 1024;
constexpr std::size_t kMaxShapeBytes = 32 << 10;
constexpr std::uint64_t kLeastRepeats = 3;
/// Building a rollup costs about as much as reading its facts so many times.
constexpr double kScansPerBuild = 2.5;
constexpr double kPatiencePerAttempt = 4;
/// Repeats that lie further apart are no habit.
constexpr auto kWishLife = std::chrono::hours(48);
constexpr auto kUnusedLife = std::chrono::hours(7 * 24);
/// A rollup that was used more lately does not make way for a new one.
constexpr auto kProtectedTime = std::chrono::minutes(10);

struct LearnedRollup {
  RollupPtr rollup;
  std::uint64_t disk_bytes = 0;
  RollupTime::duration idle_time;
};

/// The least recently used first.
std::vector<LearnedRollup> LearnedRollups(const RollupStore& store) {
  const RollupTime now = store.now();
  std::vector<LearnedRollup> learned;
  for (const RollupPtr& rollup : store.All()) {
    if (const RollupStatus status = rollup->status(); status.views.empty()) {
      learned.push_back({rollup, status.disk_bytes, now - status.last_used});
    }
  }
  std::ranges::sort(learned, std::greater(), &LearnedRollup::idle_time);
  return learned;
}

}  // namespace

bool Learner::Wish::IsDue() const {
  return !refused_at && count >= kLeastRepeats &&
         total.rows >= static_cast<double>(total.fact_count) * kScansPerBuild *
                           std::pow(kPatiencePerAttempt, attempts);
}

bool Learner::Note(WantedShape wanted, const Reading& reading) {
  std::string key = wanted.shape.Bytes();
  if (key.size() > kMaxShapeBytes) {
    return false;
  }
  const RollupTime now = store_.now();
  const MutexLock lock(mutex_);
  auto found = wishes_.find(key);
  if (found == wishes_.end()) {
    if (wishes_.size() >= kMaxWishes) {
      // Those that were seen once go first, so that a flood of them does not push the others out.
      wishes_.erase(std::ranges::min_element(wishes_, {}, [](const auto& entry) {
        const Wish& one = entry.second;
        return std::pair(one.count > 1 || one.attempts > 0, one.last_noted);
      }));
    }
    found = wishes_.emplace(std::move(key), Wish{wanted}).first;
  }
  Wish& wish = found->second;
  if (now - std::exchange(wish.last_noted, now) > kWishLife) {
    wish.count = 0;
  }
  if (wish.refused_at && reading.fact_count / 2 < *wish.refused_at) {
    return false;
  }
  wish.refused_at.reset();
  if (wish.count++ == 0) {
    wish.total = reading;
    wish.wanted = std::move(wanted);
    return true;
  }
  wish.total = {wish.total.rows + reading.rows, wish.total.share + reading.share,
                reading.fact_count};
  if (std::optional<RangedTime>& time = wish.wanted.time; time && wanted.time) {
    time->alignment = std::min(time->alignment, wanted.time->alignment);
  }
  return true;
}

std::optional<Learner::Wish> Learner::NextWish() {
  const MutexLock lock(mutex_);
  const Wish* dearest = nullptr;
  for (const auto& [key, wish] : wishes_) {
    if (wish.IsDue() && (dearest == nullptr || wish.total.rows > dearest->total.rows)) {
      dearest = &wish;
    }
  }
  return dearest != nullptr ? std::optional(*dearest) : std::nullopt;
}

void Learner::Advise(const Snapshot& snapshot, const TaskContext& context) {
  DropUnneeded(snapshot, context);
  const std::optional<Wish> wish = NextWish();
  if (!wish) {
    return;
  }
  bool pays = false;
  try {
    pays = Grant(*wish, snapshot, context);
  } catch (const Error& error) {
    context.cancellation.Check();
    // Memory may be had later, but a value that fails will fail again.
    pays = error.code() == ErrorCode::kResourceExhausted;
  }
  const MutexLock lock(mutex_);
  if (const auto found = wishes_.find(wish->wanted.shape.Bytes()); found != wishes_.end()) {
    found->second.count = 0;
    ++found->second.attempts;
    found->second.refused_at = pays ? std::nullopt : std::optional(wish->total.fact_count);
  }
}

bool Learner::Grant(const Wish& wish, const Snapshot& snapshot, const TaskContext& context) {
  const auto count = static_cast<double>(wish.count);
  const ShapeTrials trials(wish.wanted.shape.facts, snapshot, context);
  std::optional<TriedShape> tried =
      trials.CheapestFor(wish.wanted, wish.total.rows / count, wish.total.share / count);
  if (!tried || tried->bytes > static_cast<double>(store_.budget_bytes())) {
    return false;
  }
  RollupPtr replaced;
  std::vector<RollupPtr> partners;
  for (const LearnedRollup& learned : LearnedRollups(store_)) {
    if (!successors_.contains(learned.rollup->id())) {
      partners.push_back(learned.rollup);
    }
  }
  if (std::optional<MergedShape> merged = trials.MergeWithOneOf(partners, *tried)) {
    tried = std::move(merged->tried);
    replaced = std::move(merged->partner);
  }
  const BoundShape bound(std::move(tried->shape), snapshot);
  const RollupDefinition definition = bound.Definition();
  if ((replaced && replaced->definition().IsSameAs(definition)) ||
      !MakeRoomFor(tried->bytes, replaced)) {
    return true;
  }
  if (const RollupPtr learned = store_.Learn(definition, bound.tables()); learned && replaced) {
    successors_[replaced->id()] = learned->id();
  }
  return true;
}

bool Learner::MakeRoomFor(double bytes, const RollupPtr& replaced) {
  double excess = bytes + static_cast<double>(store_.learned_bytes()) -
                  static_cast<double>(store_.budget_bytes()) -
                  static_cast<double>(replaced ? replaced->status().disk_bytes : 0);
  const std::vector<LearnedRollup> learned = LearnedRollups(store_);
  std::size_t dropped = 0;
  for (; excess > 0 || learned.size() - dropped >= kMostLearnedRollups; ++dropped) {
    if (dropped == learned.size() || learned[dropped].idle_time < kProtectedTime) {
      return false;
    }
    if (learned[dropped].rollup != replaced) {
      excess -= static_cast<double>(learned[dropped].disk_bytes);
    }
  }
  for (const LearnedRollup& idle : std::span(learned).first(dropped)) {
    store_.Forget(idle.rollup->id());
  }
  return true;
}

void Learner::DropUnneeded(const Snapshot& snapshot, const TaskContext& context) {
  for (const LearnedRollup& learned : LearnedRollups(store_)) {
    if (learned.idle_time > kUnusedLife) {
      store_.Forget(learned.rollup->id());
    }
  }
  if (successors_.empty()) {
    return;
  }
  std::map<std::uint64_t, std::uint64_t> covered_facts;
  for (const RollupReport& report :
       store_.Report(snapshot, absl::ToUnixMicros(absl::Now()), context.cancellation)) {
    covered_facts[report.rollup->id()] = report.covered_fact_count;
  }
  std::erase_if(successors_, [&](const auto& pair) {
    const auto [replaced, successor] = pair;
    if (!covered_facts.contains(replaced) || !covered_facts.contains(successor)) {
      return true;
    }
    const bool has_caught_up = covered_facts[successor] >= covered_facts[replaced];
    if (has_caught_up) {
      store_.Forget(replaced);
    }
    return has_caught_up;
  });
}

}  // namespace orrery::planning
