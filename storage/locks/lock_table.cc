#include "storage/locks/lock_table.h"

#include <absl/cleanup/cleanup.h>
#include <algorithm>
#include <chrono>
#include <utility>
#include "proto/types/error.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

/// Long enough to get a turn between the short transactions of a busy client.
constexpr std::chrono::milliseconds kMaintenancePatience(200);

}  // namespace

void LockTable::Holder::Release() {
  if (held_.empty()) {
    return;
  }
  const MutexLock lock(table_.mutex_);
  for (const auto& [name, accesses] : held_.names()) {
    const auto holders = table_.holders_.find(name);
    holders->second.erase(this);
    if (holders->second.empty()) {
      table_.holders_.erase(holders);
    }
  }
  held_ = {};
  table_.Grant();
}

void LockTable::Holder::NoteInputEnded() {
  const MutexLock lock(table_.mutex_);
  waits_for_client_ = kind_ == WriterKind::kExplicit;
}

void LockTable::Holder::Acquire(const Footprint& wanted, const Cancellation& cancellation) {
  const MutexLock lock(table_.mutex_);
  wanted_ = wanted.Without(held_);
  skips_queue_ = false;
  table_.queue_.push_back(this);
  table_.Grant();
  if (wanted_.empty()) {
    return;
  }
  const absl::Cleanup leave_queue = [&] {
    table_.mutex_.AssertHeld();
    if (!wanted_.empty()) {
      wanted_ = {};
      table_.queue_.remove(this);
      table_.Grant();
    }
  };
  const WaitScope waiting(cancellation);
  const auto patient_until = Cancellation::Clock::now() + kMaintenancePatience;
  for (table_.ResolveDeadlock(*this); !wanted_.empty(); table_.ResolveDeadlock(*this)) {
    cancellation.Check();
    if (table_.MustGiveWay(*this) && Cancellation::Clock::now() > patient_until) {
      Fail(ErrorCode::kConflict, "An open transaction holds the table.");
    }
    granted_.WaitFor(table_.mutex_, Cancellation::kCheckInterval);
  }
}

void LockTable::Grant() {
  Footprint ahead;
  for (auto place = queue_.begin(); place != queue_.end();) {
    Holder& waiter = **place;
    if ((!waiter.skips_queue_ && waiter.wanted_.FindClash(ahead) != nullptr) ||
        !Blockers(waiter, Waits::kForHolders).empty()) {
      if (!MustGiveWay(waiter)) {
        ahead.Add(waiter.wanted_);
      }
      ++place;
      continue;
    }
    for (const auto& [name, accesses] : waiter.wanted_.names()) {
      holders_[name].insert(&waiter);
    }
    waiter.held_.Add(std::exchange(waiter.wanted_, {}));
    waiter.granted_.NotifyOne();
    place = queue_.erase(place);
  }
}

std::vector<const LockTable::Holder*> LockTable::Blockers(const Holder& waiter, Waits waits) const {
  std::vector<const Holder*> blockers;
  for (const auto& [name, accesses] : waiter.wanted_.names()) {
    if (const auto holders = holders_.find(name); holders != holders_.end()) {
      for (const Holder* other : holders->second) {
        if (other != &waiter && Excluded(accesses).Meets(other->held_.Of(name))) {
          blockers.push_back(other);
        }
      }
    }
  }
  if (waits == Waits::kInQueueToo && !waiter.skips_queue_ && !waiter.wanted_.empty()) {
    for (auto other = queue_.begin(); *other != &waiter; ++other) {
      if (waiter.wanted_.FindClash((*other)->wanted_) != nullptr) {
        blockers.push_back(*other);
      }
    }
  }
  return blockers;
}

bool LockTable::MustGiveWay(const Holder& waiter) const {
  return waiter.kind_ == WriterKind::kMaintenance &&
         std::ranges::any_of(Blockers(waiter, Waits::kForHolders), &Holder::waits_for_client_);
}

bool LockTable::WaitsForItself(const Holder& waiter, Waits waits) const {
  const bool leaves_it_to_others = waits == Waits::kForHolders && waiter.kind_ == WriterKind::kLoad;
  std::set<const Holder*> seen;
  for (std::vector<const Holder*> next = {&waiter}; !next.empty();) {
    const Holder* one = next.back();
    next.pop_back();
    for (const Holder* blocker : Blockers(*one, waits)) {
      if (blocker == &waiter) {
        return true;
      }
      if ((!leaves_it_to_others || blocker->kind_ == WriterKind::kLoad) &&
          seen.insert(blocker).second) {
        next.push_back(blocker);
      }
    }
  }
  return false;
}

// Every waiter looks for itself, again and again. Each cycle has a member that holds what another
// wants, and one that leads through the queue is broken by letting such a member pass.
void LockTable::ResolveDeadlock(Holder& waiter) {
  const auto wants_what_it_holds = [&](const Holder* other) {
    return other != &waiter && other->wanted_.FindClash(waiter.held_) != nullptr;
  };
  if (waiter.wanted_.empty() || waiter.held_.empty() ||
      std::ranges::none_of(queue_, wants_what_it_holds) ||
      !WaitsForItself(waiter, Waits::kInQueueToo)) {
    return;
  }
  if (WaitsForItself(waiter, Waits::kForHolders)) {
    const Holder& blocker = *Blockers(waiter, Waits::kForHolders).front();
    Fail(sqlstate::kDeadlock,
         "Deadlock: this transaction waits for \"{}\", and its holder waits for this one. Run the "
         "transaction again.",
         LockLabel(*waiter.wanted_.FindClash(blocker.held_)));
  }
  waiter.skips_queue_ = true;
  Grant();
}

}  // namespace orrery
