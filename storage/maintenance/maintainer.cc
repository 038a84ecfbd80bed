#include "storage/maintenance/maintainer.h"

#include <absl/cleanup/cleanup.h>
#include <algorithm>
#include <chrono>
#include <exception>
#include "proto/types/error.h"
#include "storage/maintenance/check.h"
#include "storage/maintenance/upkeep.h"

namespace orrery {
namespace {

constexpr std::chrono::milliseconds kPauseForATransaction(300);
constexpr std::chrono::seconds kPauseAfterAFailure(2);
constexpr int kMostDoublings = 8;
constexpr std::size_t kSwollenDivisor = 16;
constexpr std::chrono::minutes kExpiryInterval(1);

TableId HeadOf(const TableLayout& layout) {
  return layout.definition.parent_key ? layout.parent_id() : layout.definition.id;
}

}  // namespace

Maintainer::Maintainer(Committer& committer) : committer_(committer) {
  if (committer.options().background_maintenance) {
    Notice(committer.state()->TablesChangedSince({}));
    thread_ = std::thread([this] { RunInBackground(); });
  }
}

Maintainer::~Maintainer() {
  {
    const MutexLock lock(mutex_);
    is_stopping_ = true;
    background_->Cancel();
  }
  changed_.NotifyAll();
  if (thread_.joinable()) {
    thread_.join();
  }
}

void Maintainer::Schedule(TableId head, Clock::time_point time) {
  const auto [due, is_new] = due_.try_emplace(head, time);
  if (is_new || time < due->second) {
    agenda_.erase({std::exchange(due->second, time), head});
    agenda_.emplace(time, head);
    changed_.NotifyAll();
  }
}

void Maintainer::Notice(std::span<const TableId> tables) {
  if (committer_.is_replica()) {
    return;
  }
  const StatePtr state = committer_.state();
  const MutexLock lock(mutex_);
  for (const TableId id : tables) {
    const TablePtr table = state->Find(id);
    Schedule(table ? HeadOf(*table->layout()) : id, Clock::now());
  }
}

Maintainer::Family& Maintainer::FamilyOf(TableId head) {
  return families_.try_emplace(head, Family{{committer_, head}}).first->second;
}

void Maintainer::WorkForRequest(const Cancellation& cancellation,
                                const std::function<void()>& work) {
  bool has_turn = false;
  const absl::Cleanup leave = [&] {
    const MutexLock lock(mutex_);
    --requests_;
    is_working_ = is_working_ && !has_turn;
    changed_.NotifyAll();
  };
  {
    const MutexLock lock(mutex_);
    ++requests_;
    background_->Cancel();
    const WaitScope waiting(cancellation);
    while (is_working_) {
      cancellation.Check();
      changed_.WaitFor(mutex_, Cancellation::kCheckInterval);
    }
    is_working_ = has_turn = true;
  }
  work();
}

bool Maintainer::HasSwollen(TableId table) {
  std::size_t bytes = 0;
  if (const TablePtr found = committer_.state()->Find(table)) {
    for (const auto& keys : found->layout()->OwnKeyStores()) {
      bytes += keys->memory_bytes();
    }
  }
  const MutexLock lock(mutex_);
  if (bytes < committer_.options().resident_memory.limit_bytes() / kSwollenDivisor) {
    key_bytes_.erase(table);
    return false;
  }
  std::size_t& known = key_bytes_[table];
  const bool has_swollen = requests_ == 0 && bytes > known + known / 4;
  known = has_swollen ? bytes : std::min(known, bytes);
  return has_swollen;
}

void Maintainer::KeepUp(std::span<const TableId> tables, const Cancellation& cancellation) {
  for (const TableId table : tables) {
    if (!committer_.options().background_maintenance || !HasSwollen(table)) {
      continue;
    }
    try {
      WorkForRequest(cancellation, [&] {
        FreeUnusedKeys(committer_, table, Thoroughness::kWorthwhile,
                       MaintenanceContext(committer_, cancellation, Priority::kForeground));
      });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the background tries too, and warns.
    }
    static_cast<void>(HasSwollen(table));  // Notes what is left.
  }
}

std::vector<std::string> Maintainer::Compact(std::optional<TableId> table,
                                             const Cancellation& cancellation) {
  std::vector<std::string> put_off;
  WorkForRequest(cancellation, [&] { put_off = CompactNow(table, cancellation); });
  return put_off;
}

std::vector<std::string> Maintainer::CompactNow(std::optional<TableId> table,
                                                const Cancellation& cancellation) {
  const Catalog catalog = committer_.state()->catalog();
  // A referrer is younger than its dimension, whose keys it may be the last to use.
  std::set<TableId, std::greater<>> heads;
  for (const auto& [id, layout] : catalog.tables()) {
    if (!table || id == *table) {
      heads.insert(HeadOf(*layout));
    }
  }
  const WriteContext context = MaintenanceContext(committer_, cancellation, Priority::kForeground);
  MarkDamagedLogs(*committer_.state(), cancellation);
  std::vector<std::string> put_off;
  std::set<TableId> failed;
  std::exception_ptr damage;
  for (const auto step : {&FamilyCare::MergeAll, &FamilyCare::Purge}) {
    for (const TableId head : heads) {
      Family& family = FamilyOf(head);
      try {
        if (!failed.contains(head)) {
          (family.care.*step)(context);
        }
      } catch (const Error& error) {
        // Neither a damaged table nor an open transaction keeps the others from being compacted.
        failed.insert(head);
        if (error.code() == ErrorCode::kDataLoss) {
          damage = std::current_exception();
        } else if (error.code() == ErrorCode::kConflict) {
          put_off.push_back(catalog.layout(head)->definition.qualified_name().Label());
          family.wants_compaction = true;
          Notice({&head, 1});
        } else {
          throw;
        }
      }
    }
  }
  RewriteCatalog(committer_, cancellation);
  if (damage) {
    std::rethrow_exception(damage);
  }
  return put_off;
}

void Maintainer::RunInBackground() {
  const MutexLock lock(mutex_);
  while (!is_stopping_) {
    if (agenda_.empty() || is_working_ || requests_ > 0) {
      changed_.Wait(mutex_);
      continue;
    }
    const auto [time, head] = *agenda_.begin();
    if (time > Clock::now()) {
      changed_.WaitFor(mutex_, time - Clock::now());
      continue;
    }
    agenda_.erase(agenda_.begin());
    due_.erase(head);
    is_working_ = true;
    const auto cancellation = background_ = std::make_shared<Cancellation>();
    mutex_.Unlock();
    const std::optional<Clock::time_point> again = Visit(head, *cancellation);
    mutex_.Lock();
    is_working_ = false;
    changed_.NotifyAll();
    if (again) {
      Schedule(head, *again);
    }
  }
}

std::optional<Maintainer::Clock::time_point> Maintainer::Visit(TableId head,
                                                               const Cancellation& cancellation) {
  std::string name;
  bool has_retention = false;
  std::vector<TableId> dimensions;
  if (const StatePtr state = committer_.state(); state->Find(head)) {
    name = state->table(head).definition().qualified_name().Label();
    for (const TablePtr& member : state->FamilyOf(head)) {
      has_retention |= member->definition().retention.has_value();
      for (const ForeignKey& key : member->definition().foreign_keys) {
        if (key.ordinal_column && key.target != head) {
          dimensions.push_back(key.target);
        }
      }
    }
  } else {
    families_.erase(head);
    return std::nullopt;
  }
  Family& family = FamilyOf(head);
  if (Clock::now() < family.resting_until) {
    return family.resting_until;
  }
  // What its rows have let go of may be keys of those.
  Notice(dimensions);
  try {
    if (family.wants_compaction) {
      const WriteContext context =
          MaintenanceContext(committer_, cancellation, Priority::kBackground);
      family.care.MergeAll(context);
      family.care.Purge(context);
      family.wants_compaction = false;
    }
    const bool has_worked = family.care.Step(cancellation);
    family.failures = 0;
    if (has_worked || family.care.has_put_off()) {
      return Clock::now() + (has_worked ? Clock::duration() : kPauseForATransaction);
    }
    return has_retention ? std::optional(Clock::now() + kExpiryInterval) : std::nullopt;
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error != nullptr &&
        (error->code() == ErrorCode::kCancelled || error->code() == ErrorCode::kConflict)) {
      return Clock::now() + kPauseForATransaction;
    }
    if (committer_.options().warn) {
      committer_.options().warn(
          fmt::format("The maintenance of table \"{}\" failed, and will be tried again: {}", name,
                      failure.what()));
    }
    return family.resting_until =
               Clock::now() +
               kPauseAfterAFailure * (1 << std::min(family.failures++, kMostDoublings));
  }
}

}  // namespace orrery
