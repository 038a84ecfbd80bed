#include "storage/replication/snapshot_receiver.h"

#include <utility>

#include "proto/types/error.h"
#include "storage/maintenance/check.h"
#include "storage/state/committer.h"
#include "storage/state/manifest.h"
#include "storage/state/state_reader.h"

namespace orrery {
namespace {

constexpr char kReceivedManifest[] = "The primary's manifest";

void ExpectOfPrimary(bool holds, std::string_view fault) {
  if (!holds) {
    Fail(ErrorCode::kDataLoss, "The primary sent {}. Check that both run the same Orrery.", fault);
  }
}

std::string DraftOf(const std::string& name) { return name + std::string(kDraftEnding); }

/// Reading the state has verified all the other files.
void VerifyWhatIsNew(const DatabaseState& before, const DatabaseState& after,
                     const TaskContext& context) {
  ReadLog(LogTail::Between(before.load_log, after.load_log), [](FrameReader&) {});
  for (const TableId id : after.TablesChangedSince(before)) {
    const TablePtr old = before.Find(id);
    if (const TablePtr table = after.Find(id)) {
      for (const SegmentState& segment : table->state().segments) {
        if (!old || !old->FindSegment(segment.file->id())) {
          segment.file->Verify(context);
        }
      }
    }
  }
}

}  // namespace

SnapshotReceiver::SnapshotReceiver(Committer& committer)
    : committer_(committer), files_(committer.folder().files()) {
  for (const std::string& name : files_.List()) {
    if (StoredFile::IsName(name)) {
      spare_.insert(name);
    }
  }
  for (const FilePrefix& prefix : committer.state()->Files()) {
    spare_.erase(prefix.file->name());
  }
}

std::set<std::string> SnapshotReceiver::DamagedFiles() const {
  const StatePtr state = committer_.state();
  std::set<std::string> names;
  for (const FilePrefix& prefix : state->Files()) {
    if (prefix.file->is_damaged()) {
      names.insert(prefix.file->name());
    }
  }
  for (const auto& [id, table] : state->stored_tables()) {
    for (const SegmentState& segment : table->state().segments) {
      if (segment.file->has_shown_damage()) {
        names.insert(segment.file->summary().file.file->name());
      }
    }
  }
  return names;
}

Holdings SnapshotReceiver::Begin(const Cancellation& cancellation, std::set<std::string> to_mend) {
  file_.reset();
  if (const std::string draft = DraftOf(file_name_);
      to_mend_.contains(file_name_) && files_.Stamp(draft)) {
    files_.Remove(draft);
  }
  file_name_.clear();
  manifest_.clear();
  listed_bytes_.clear();
  to_mend_ = std::move(to_mend);
  committer_.Settle();
  const StatePtr state = committer_.state();
  Holdings held;
  if (!state->lineage.empty()) {
    held.manifest = EncodeManifest(*state, committer_.folder());
  } else if (files_.Stamp(kManifestName)) {
    // The folder was too damaged to open, but still must not take the files of another history.
    held.manifest = files_.Map(kManifestName)->bytes();
  }
  for (const FilePrefix& prefix : state->Files()) {
    listed_bytes_[prefix.file->name()] = prefix.bytes;
    if (!to_mend_.contains(prefix.file->name())) {
      held.files.push_back({prefix.file->name(), prefix.bytes});
    }
  }
  std::erase_if(spare_, [&](const std::string& name) {
    return listed_bytes_.contains(name) || !files_.Stamp(name);
  });
  for (const std::string& name : spare_) {
    cancellation.Check();
    const auto mapped = files_.Map(name);
    held.files.push_back({name, mapped->bytes().size(), Checksum(mapped->bytes())});
  }
  return held;
}

void SnapshotReceiver::Take(const SnapshotPiece& piece) {
  for (const std::string& name : piece.unused_files) {
    RemoveSpare(name);
  }
  if (piece.file_name.empty()) {
    return;
  }
  if (piece.file_name == kManifestName) {
    manifest_ = piece.data;
    return;
  }
  if (piece.file_name != file_name_) {
    EndFile();
    StartFile(piece);
  }
  ExpectOfPrimary(piece.offset == file_bytes_, "the parts of a file out of order");
  if (!piece.data.empty()) {
    file_->Write(file_bytes_, piece.data);
    file_->ExpectSync(file_bytes_, piece.data.size());
    file_bytes_ += piece.data.size();
  }
}

void SnapshotReceiver::StartFile(const SnapshotPiece& first) {
  const std::string name(first.file_name);
  ExpectOfPrimary(StoredFile::IsName(name), "a file that no data folder has");
  const bool mends = to_mend_.contains(name);
  if (const auto listed = listed_bytes_.find(name); listed == listed_bytes_.end()) {
    spare_.insert(name);
  } else {
    ExpectOfPrimary(first.offset == (mends ? 0 : listed->second),
                    "bytes that the folder has already");
    if (files_.Stamp(name).value_or(FileStamp()).bytes < first.offset) {
      // It is the one to append to, so opening it is about to fail.
      MarkDamagedLogs(*committer_.state(), Cancellation());
    }
  }
  file_ = files_.Open(mends ? DraftOf(name) : name, first.offset);
  file_name_ = name;
  file_bytes_ = first.offset;
}

void SnapshotReceiver::EndFile() {
  if (const std::unique_ptr<OpenFile> file = std::move(file_)) {
    try {
      file->Sync();
    } catch (const Error&) {
      // The page cache would still give bytes that the disk may never get.
      RemoveSpare(file_name_);
      throw;
    }
    if (to_mend_.contains(file_name_)) {
      files_.Rename(DraftOf(file_name_), file_name_);
      files_.SyncFolder();
    }
  }
}

void SnapshotReceiver::RemoveSpare(const std::string& name) {
  if (spare_.contains(name)) {
    files_.Remove(name);
    spare_.erase(name);
  }
}

std::shared_ptr<DatabaseState> SnapshotReceiver::ReadReceivedState(const DatabaseState& before,
                                                                   const TaskContext& context) {
  try {
    return ReadState(OpenManifest(manifest_, kReceivedManifest), before,
                     must_reload_ ? Reuse::kFilesOnly : Reuse::kAll, committer_.key_stores(),
                     context);
  } catch (const Error& error) {
    must_reload_ = must_reload_ || error.code() == ErrorCode::kDataLoss;
    throw;
  }
}

void SnapshotReceiver::TakeMendedFiles(DatabaseState& state, const TaskContext& context) const {
  if (to_mend_.empty()) {
    return;
  }
  for (const FilePrefix& log : state.Files()) {
    if (log.file->kind() != FileKind::kSegment && to_mend_.contains(log.file->name())) {
      ReadLog(log, [](FrameReader&) {});
      log.file->MarkMended();
    }
  }
  for (const TableId id : state.TablesChangedSince({})) {
    TableState table = state.table(id).state();
    for (SegmentState& segment : table.segments) {
      if (const SegmentSummary summary = segment.file->summary();
          to_mend_.contains(summary.file.file->name())) {
        segment.file = std::make_shared<SegmentFile>(summary, SegmentFile::OnDamage::kThrow);
        segment.file->Verify(context);
      }
    }
    if (table != state.table(id).state()) {
      state.Put(std::move(table));
    }
  }
}

void SnapshotReceiver::Finish(const Cancellation& cancellation) {
  EndFile();
  ExpectOfPrimary(!manifest_.empty(), "no manifest");
  const StatePtr before = committer_.state();
  const Lineage lineage = LineageIn(manifest_, kReceivedManifest);
  ExpectOfPrimary(!lineage.empty(), "a manifest without an identity");
  if (!before->lineage.empty()) {
    lineage.CheckContinues(before->lineage);
  }
  const WriteContext context = committer_.Context(cancellation);
  std::shared_ptr<DatabaseState> after;
  try {
    after = ReadReceivedState(*before, context.task);
    TakeMendedFiles(*after, context.task);
    VerifyWhatIsNew(*before, *after, context.task);
    committer_.Adopt(after);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kDataLoss || error.code() == ErrorCode::kIo) {
      // The fault may lie in what the folder had already.
      MarkDamagedLogs(*before, cancellation);
    }
    throw;
  }
  must_reload_ = false;
  for (const FilePrefix& prefix : after->FilesNotIn(*before)) {
    spare_.erase(prefix.file->name());
  }
}

}  // namespace orrery
