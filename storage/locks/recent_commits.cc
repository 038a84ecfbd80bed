#include "storage/locks/recent_commits.h"

#include <algorithm>
#include "proto/types/error.h"

namespace orrery {

RecentCommits::Pin::Pin(RecentCommits& commits) : commits_(commits) {
  const MutexLock lock(commits_.mutex_);
  place_ = commits_.pinned_.insert(commits_.visible_);
}

RecentCommits::Pin::~Pin() {
  const MutexLock lock(commits_.mutex_);
  commits_.pinned_.erase(place_);
}

AccessSet RecentCommits::Traces::Since(std::uint64_t snapshot) const {
  AccessSet accesses;
  for (const Access access : kEveryAccess) {
    if (by_access[static_cast<std::size_t>(access)] > snapshot) {
      accesses.Add({access});
    }
  }
  return accesses;
}

RecentCommits::Traces RecentCommits::TracesOf(const QualifiedName& name) const {
  const auto found = traces_.find(name);
  return found == traces_.end() ? Traces() : found->second;
}

std::optional<QualifiedName> RecentCommits::FindOutdated(const Footprint& footprint,
                                                         std::uint64_t snapshot,
                                                         AccessSet ignored) const {
  const MutexLock lock(mutex_);
  for (const auto& [name, accesses] : footprint.names()) {
    AccessSet outdating = Outdating(accesses);
    outdating.Remove(ignored);
    if (TracesOf(name).Since(snapshot).Meets(outdating)) {
      return name;
    }
  }
  return std::nullopt;
}

RecentCommits::Place RecentCommits::Validate(const Footprint& footprint,
                                             std::uint64_t snapshot) const {
  const MutexLock lock(mutex_);
  const QualifiedName* changed = nullptr;
  bool may_be_backdated = true;
  for (const auto& [name, accesses] : footprint.names()) {
    const Traces traces = TracesOf(name);
    const AccessSet since = traces.Since(snapshot);
    if (since.Has(Access::kDefine) || (accesses.Has(Access::kRead) && since.Meets(kWrites))) {
      changed = &name;
      may_be_backdated &= traces.backdated_write <= snapshot;
    }
    may_be_backdated &= !accesses.Meets(kWrites) || !since.Meets({Access::kRead, Access::kChange});
    may_be_backdated &= !accesses.Has(Access::kDefine) || !since.Has(Access::kUse);
  }
  if (changed != nullptr && !may_be_backdated) {
    FailToSerialize(*changed);
  }
  return changed != nullptr ? Place::kBackdated : Place::kAtCommit;
}

void RecentCommits::Note(const Footprint& footprint, std::uint64_t commit_number, Place place) {
  const MutexLock lock(mutex_);
  visible_ = commit_number - 1;
  if (traces_.size() >= size_to_prune_at_) {
    const std::uint64_t oldest = pinned_.empty() ? visible_ : *pinned_.begin();
    std::erase_if(traces_, [&](const auto& entry) { return entry.second.Since(oldest).empty(); });
    size_to_prune_at_ = 2 * traces_.size();
  }
  for (const auto& [name, accesses] : footprint.names()) {
    Traces& traces = traces_[name];
    for (const Access access : kEveryAccess) {
      if (accesses.Has(access)) {
        traces.by_access[static_cast<std::size_t>(access)] = commit_number;
      }
    }
    if (place == Place::kBackdated && accesses.Meets(kWrites)) {
      traces.backdated_write = commit_number;
    }
  }
}

void FailToSerialize(const QualifiedName& name) {
  Fail(ErrorCode::kConflict,
       "Another transaction has changed \"{}\" since this one began, and the two cannot be put in "
       "order. Run the transaction again.",
       LockLabel(name));
}

}  // namespace orrery
