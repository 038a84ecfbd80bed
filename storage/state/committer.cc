#include "storage/state/committer.h"

#include <algorithm>
#include <set>
#include <utility>
#include "proto/types/error.h"
#include "storage/state/manifest.h"
#include "storage/state/save_changes.h"
#include "storage/state/state_reader.h"

namespace orrery {
namespace {

constexpr char kNextManifestName[] = "manifest.next";

void UnlistFiles(const DatabaseState& gone, const DatabaseState& kept) {
  for (const FilePrefix& prefix : gone.FilesNotIn(kept)) {
    prefix.file->MarkUnlisted();
  }
}

/// Whether it leaves fewer rows and tables, or only tidies them.
bool FreesSpace(const Proposal& proposal) {
  std::int64_t growth = 0;
  for (const TableId id : proposal.changed.TablesChangedSince(proposal.base)) {
    const TablePtr old = proposal.base.Find(id);
    const TablePtr table = proposal.changed.Find(id);
    growth += (table ? table->row_count() + 1 : 0) - (old ? old->row_count() + 1 : 0);
  }
  return growth < 0 || (growth == 0 && proposal.history.empty());
}

/// Those that have changed, and those whose keys a dropped table used.
std::vector<TableId> AffectedTables(const Proposal& proposal) {
  std::vector<TableId> affected;
  for (const TableId id : proposal.changed.TablesChangedSince(proposal.base)) {
    affected.push_back(id);
    if (!proposal.changed.Find(id)) {
      for (const ForeignKey& key : proposal.base.table(id).definition().foreign_keys) {
        affected.push_back(key.target);
      }
    }
  }
  return affected;
}

}  // namespace

Committer::Committer(DatabaseOptions options, Observer committed)
    : options_(std::move(options)),
      committed_(std::move(committed)),
      folder_(options_.files),
      key_stores_{folder_, options_.resident_memory, options_.dictionary_memory},
      reserve_(*options_.files, options_.reserve_bytes),
      history_(options_.batch_ids_per_table, options_.memory) {
  Require(options_.block_rows >= 1 && options_.block_rows <= kMaxBlockRows,
          "a block has from 1 to kMaxBlockRows rows");
  const std::vector<std::string> names = folder_.files().List();
  if (std::ranges::count(names, kManifestName) > 0) {
    const Cancellation never;
    const StatePtr loaded = state_ = LoadState(key_stores_, Context(never).task);
    history_.Replay(*loaded);
    // After a crash the manifest's name may not be durable yet, and the one before it needs files
    // that are about to go.
    folder_.files().SyncFolder();
    RemoveLeftovers(*loaded, names);
    if (loaded->format_version < kFormatVersion) {
      // An upgrade is one commit, which writes anew what has changed its form.
      SaveAndCommit({*loaded, *loaded, {}}, Tidying::kIfDue);
    }
  } else if (std::ranges::any_of(names, StoredFile::IsName)) {
    Fail(ErrorCode::kDataLoss,
         "The data folder {} has data files but no manifest. It is damaged, or an unfinished "
         "backup.",
         folder_.files().location());
  } else {
    state_ = std::make_shared<DatabaseState>();
    DraftManifest(*state_);
    SwapManifest();
  }
}

void Committer::RemoveLeftovers(const DatabaseState& state, const std::vector<std::string>& names) {
  std::set<std::string> listed;
  for (const FilePrefix& prefix : state.Files()) {
    listed.insert(prefix.file->name());
    prefix.CutBack();
  }
  for (const std::string& name : names) {
    if (name == kNextManifestName || (StoredFile::IsName(name) && !listed.contains(name))) {
      folder_.files().Remove(name);
    }
  }
}

StatePtr Committer::state() const {
  const MutexLock lock(publishing_);
  return state_;
}

void Committer::Publish(StatePtr state) {
  const MutexLock lock(publishing_);
  state_ = std::move(state);
}

WriteContext Committer::Context(const Cancellation& cancellation, Priority priority) {
  auto memory = std::make_shared<MemoryBudget>(options_.memory, MemoryBudget::Terms{});
  return {{options_.scheduler, *memory, cancellation, priority},
          folder_,
          options_.block_rows,
          options_.spill_quota,
          memory};
}

void Committer::Commit(const Proposal& proposal) {
  const bool frees_space = FreesSpace(proposal);
  if (!frees_space) {
    reserve_.Keep();
  }
  try {
    SaveAndCommit(proposal, proposal.tidying);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kResourceExhausted || !frees_space) {
      throw;
    }
    reserve_.Release();
    SaveAndCommit(proposal, Tidying::kLater);
  }
  committed_(AffectedTables(proposal));
}

void Committer::SaveAndCommit(const Proposal& proposal, Tidying tidying) {
  {
    const MutexLock turn(turn_);
    UndoDoubtfulCommit();
  }
  SavedChanges saved;
  const Cancellation never;
  const DatabaseState changed = saved.Save(proposal.base, proposal.changed, Context(never));
  // Declared before the lock, so that obsolete files are removed after it is released.
  StatePtr before;
  const MutexLock turn(turn_);
  UndoDoubtfulCommit();
  const auto place = recent_commits_.Validate(proposal.footprint, proposal.base.commit_number);
  before = state();
  const auto after = std::make_shared<DatabaseState>(*before);
  after->format_version = kFormatVersion;
  ++after->commit_number;
  after->Carry(proposal.base, changed);
  saved.ListKeyLogs(*before, *after);
  HistoryEntry history = proposal.history;
  for (LoadRecord& record : history.records) {
    record.commit_number = after->commit_number;
  }
  Install(*before, after, history, tidying, saved);

  saved.Keep();
  UnlistFiles(*before, *after);
  history_.Add(history, after->load_log);
  for (const TableId id : after->TablesChangedSince(*before)) {
    const TablePtr old = before->Find(id);
    const TablePtr table = after->Find(id);
    if (old && (!table || table->state().batch_list != old->state().batch_list)) {
      history_.ForgetList(old->state().batch_list);
    }
  }
  recent_commits_.Note(proposal.footprint, after->commit_number, place);
  Publish(after);
}

void Committer::Install(const DatabaseState& before, const std::shared_ptr<DatabaseState>& after,
                        const HistoryEntry& history, Tidying tidying, SavedChanges& saved) {
  try {
    after->load_log = history_.Record(history, before.load_log, tidying, folder_);
    RecordCatalog(before, *after, tidying, folder_);
    const std::vector<FilePrefix> added = after->FilesNotIn(before);
    if (!added.empty()) {
      folder_.files().SyncFolder();
    }
    DraftManifest(*after);
    for (const FilePrefix& prefix : added) {
      prefix.file->MarkListed();
    }
    doubtful_ = after;
    SwapManifest();
    doubtful_.reset();
  } catch (const Error&) {
    try {
      // A failed upgrade ends the start, and either manifest serves the next one.
      if (doubtful_ && before.format_version < kFormatVersion) {
        throw;
      }
      UndoDoubtfulCommit();
    } catch (const Error&) {
      saved.Keep();
      throw;
    }
    before.load_log.CutBack();
    before.catalog_log.CutBack();
    throw;
  }
}

void Committer::DraftManifest(const DatabaseState& state) {
  const auto file = folder_.files().Open(kNextManifestName, 0);
  file->Write(0, EncodeManifest(state, folder_));
  file->Sync();
}

void Committer::SwapManifest() {
  folder_.files().Rename(kNextManifestName, kManifestName);
  folder_.files().SyncFolder();
}

void Committer::UndoDoubtfulCommit() {
  if (doubtful_) {
    const StatePtr good = state();
    DraftManifest(*good);
    SwapManifest();
    UnlistFiles(*std::exchange(doubtful_, nullptr), *good);
  }
}

}  // namespace orrery
