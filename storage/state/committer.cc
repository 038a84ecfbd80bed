#include "storage/state/committer.h"

#include <algorithm>
#include <set>
#include <utility>
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/state/manifest.h"
#include "storage/state/save_changes.h"
#include "storage/state/state_reader.h"

namespace orrery {
namespace {

constexpr char kNextManifestName[] = "manifest.next";
/// Stays in a replica's folder until that has a manifest of the primary's.
constexpr char kFirstCopyMarker[] = "first-copy";

void MarkFirstCopy(FileSystem& files) {
  files.Open(kFirstCopyMarker, 0)->Sync();
  files.SyncFolder();
}

/// Without one, nothing tells whose copy the folder is.
bool HasHistory(std::string_view manifest) {
  try {
    return !LineageIn(manifest, kManifestName).empty();
  } catch (const Error&) {
    return false;
  }
}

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
  if (!is_replica() && std::ranges::count(names, kFirstCopyMarker) > 0) {
    Fail(ErrorCode::kDataLoss,
         "{} is a replica whose first copy is unfinished. Start it with --follow to finish that.",
         folder_.files().location());
  }
  if (std::ranges::count(names, kManifestName) > 0) {
    OpenExisting(names);
  } else {
    OpenNew(names);
  }
}

void Committer::OpenExisting(const std::vector<std::string>& names) {
  FileSystem& files = folder_.files();
  const Cancellation never;
  const auto manifest = files.Map(kManifestName);
  StatePtr loaded;
  try {
    loaded = ReadState(OpenManifest(manifest->bytes(), ManifestPath(files)), {}, Reuse::kAll,
                       key_stores_, Context(never).task);
    history_.Replay(*loaded);
  } catch (const Error& error) {
    if (!is_replica() || (error.code() != ErrorCode::kDataLoss && error.code() != ErrorCode::kIo)) {
      throw;
    }
    if (!HasHistory(manifest->bytes())) {
      Fail(error.kind(), "{} Or move the folder away, and follow with an empty one.", error.what());
    }
    if (options_.warn) {
      options_.warn(
          fmt::format("{} The replica takes a first copy of what differs instead.", error.what()));
    }
    Publish(std::make_shared<DatabaseState>());
    history_.Replay(*state());
    return;
  }
  if (is_replica() && loaded->commit_number == 0) {
    // A database that was never written to may become a copy of any other.
    MarkFirstCopy(files);
    files.Remove(kManifestName);
    Publish(std::make_shared<DatabaseState>());
    return;
  }
  if (is_replica() && loaded->lineage.empty()) {
    Fail(ErrorCode::kConstraint,
         "{} holds another database, which is older than replicas are. Follow {} with an empty "
         "folder.",
         files.location(), options_.primary);
  }
  Publish(loaded);
  // After a crash the manifest's name may not be durable yet, and the one before it needs files
  // that are about to go.
  files.SyncFolder();
  RemoveLeftovers(*loaded, names);
  if (loaded->lineage.empty()) {
    // An upgrade is one commit, which writes anew what has changed its form.
    SaveAndCommit({*loaded, *loaded, {}}, Tidying::kIfDue);
  }
}

void Committer::OpenNew(const std::vector<std::string>& names) {
  if (std::ranges::any_of(names, StoredFile::IsName) &&
      std::ranges::count(names, kFirstCopyMarker) == 0) {
    Fail(ErrorCode::kDataLoss,
         "The data folder {} has data files but no manifest. It is damaged, or an unfinished "
         "backup.",
         folder_.files().location());
  }
  const auto first = std::make_shared<DatabaseState>();
  if (is_replica()) {
    MarkFirstCopy(folder_.files());
  } else {
    first->lineage.Extend({0, era_});
    DraftManifest(*first);
    SwapManifest();
  }
  Publish(first);
}

void Committer::RemoveLeftovers(const DatabaseState& state, const std::vector<std::string>& names) {
  std::set<std::string> listed;
  for (const FilePrefix& prefix : state.Files()) {
    listed.insert(prefix.file->name());
    prefix.CutBack();
  }
  for (const std::string& name : names) {
    const std::string_view stem = std::string_view(name).substr(0, name.rfind(kDraftEnding));
    const bool is_draft =
        name.ends_with(kDraftEnding) && (stem == kManifestName || StoredFile::IsName(stem));
    // A replica's next copy goes on from its unlisted files.
    const bool is_unlisted = !is_replica() && StoredFile::IsName(name) && !listed.contains(name);
    if ((is_draft || is_unlisted || name == kFirstCopyMarker) && folder_.files().Stamp(name)) {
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
  published_.NotifyAll();
}

bool Committer::AwaitNumber(std::uint64_t number, Cancellation::Clock::duration longest,
                            const Cancellation& cancellation) const {
  if (state()->commit_number >= number) {
    return true;
  }
  const auto end = Cancellation::Clock::now() + longest;
  const WaitScope waiting(cancellation);
  const MutexLock lock(publishing_);
  while (state_->commit_number < number && Cancellation::Clock::now() < end) {
    cancellation.Check();
    published_.WaitFor(publishing_, Cancellation::kCheckInterval);
  }
  return state_->commit_number >= number;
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
  RequirePrimary();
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

void Committer::RequirePrimary() const {
  if (is_replica()) {
    Fail(sqlstate::kReadOnlyTransaction,
         "This server is a read-only replica of {}. Send what writes to that address.",
         options_.primary);
  }
}

void Committer::Settle() {
  const MutexLock turn(turn_);
  UndoDoubtfulCommit();
}

void Committer::Adopt(const StatePtr& after) {
  const StatePtr before = state();
  {
    const MutexLock turn(turn_);
    if (!after->FilesNotIn(*before).empty()) {
      folder_.files().SyncFolder();
    }
    DraftManifest(*after);
    doubtful_ = after;
    SwapManifest();
    history_.Replay(*after);
    doubtful_.reset();
    UnlistFiles(*before, *after);
    Publish(after);
  }
  committed_(after->TablesChangedSince(*before));
  if (before->lineage.empty() && folder_.files().Stamp(kFirstCopyMarker)) {
    folder_.files().Remove(kFirstCopyMarker);
    folder_.files().SyncFolder();
  }
}

void Committer::SaveAndCommit(const Proposal& proposal, Tidying tidying) {
  Settle();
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
  after->lineage.Extend({++after->commit_number, era_});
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
    const StatePtr undone = std::exchange(doubtful_, nullptr);
    // A replica may yet list those files again.
    if (!is_replica()) {
      UnlistFiles(*undone, *good);
    }
  }
}

}  // namespace orrery
