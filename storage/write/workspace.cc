#include "storage/write/workspace.h"

#include <algorithm>
#include <utility>

namespace orrery {

Workspace::Workspace(Committer& committer, WriterKind kind)
    : committer_(committer), pin_(committer.recent_commits()), locks_(committer.locks(), kind) {
  states_.base = states_.work = committer.state();
}

Footprint Workspace::Widen(const Footprint& wanted) const {
  Footprint wide = wanted;
  for (const auto& [name, accesses] : wanted.names()) {
    const Table* table = work().FindTable(name);
    if (table == nullptr || !accesses.Meets(kWrites)) {
      continue;
    }
    const TableDefinition& definition = table->definition();
    // Attached segments belong to segments of their parent, so a family changes as one.
    if (!definition.primary_key.empty() || definition.parent_key ||
        std::ranges::any_of(definition.constraints, &TableConstraint::is_unique)) {
      wide.Add(work().FootprintOfFamily(definition.id, Access::kChange));
    }
  }
  return wide;
}

bool Workspace::Lock(const Footprint& wanted, const Cancellation& cancellation) {
  for (bool has_moved = false;;) {
    const Footprint missing = Widen(wanted).Without(usable_);
    if (missing.empty()) {
      return has_moved;
    }
    locks_.Acquire(missing, cancellation);
    has_moved |= CatchUp(missing);
    usable_.Add(missing);
  }
}

bool Workspace::CatchUp(const Footprint& taken) {
  const RecentCommits& commits = committer_.recent_commits();
  const std::uint64_t snapshot = states_.base->commit_number;
  if (!commits.FindOutdated(taken, snapshot)) {
    return false;
  }
  const StatePtr latest = committer_.state();
  const std::optional<QualifiedName> changed_read = commits.FindOutdated(reads_, snapshot);
  if (!changed_read) {
    Rebase(states_, latest);
    return true;
  }
  if (commits.FindOutdated(taken, snapshot, {Access::kMerge})) {
    FailToSerialize(*changed_read);
  }
  // The snapshot stays, but has those tables as compaction has left them. Their rows are the same.
  auto base = std::make_shared<DatabaseState>(*states_.base);
  for (const auto& [name, accesses] : taken.names()) {
    const Table* table = base->FindTable(name);
    if (table != nullptr && accesses.Meets({Access::kChange, Access::kDefine})) {
      for (const TablePtr& member : latest->FamilyOf(table->definition().id)) {
        base->Put(member->state());
      }
    }
  }
  Rebase(states_, std::move(base));
  return true;
}

void Workspace::Rebase(const States& changes, StatePtr base) {
  DatabaseState work = *base;
  work.Carry(*changes.base, *changes.work);
  states_.base = std::move(base);
  Replace(std::move(work));
}

void Workspace::Replace(DatabaseState work) {
  retired_.push_back(std::exchange(states_.work, std::make_shared<DatabaseState>(std::move(work))));
}

void Workspace::Restore(const States& earlier) { Rebase(earlier, states_.base); }

void Workspace::Commit(HistoryEntry history) {
  const DatabaseState& base = *states_.base;
  if (history.empty() && work().TablesChangedSince(base).empty() &&
      work().catalog().views().KeysChangedSince(base.catalog().views()).empty() &&
      work().catalog().schemas().KeysChangedSince(base.catalog().schemas()).empty()) {
    return;
  }
  Footprint footprint = usable_;
  footprint.Add(reads_);
  committer_.Commit({base, work(), footprint, std::move(history)});
}

}  // namespace orrery
