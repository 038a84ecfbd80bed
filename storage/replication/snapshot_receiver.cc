#include "storage/replication/snapshot_receiver.h"

#include <utility>

#include "proto/types/error.h"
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

void VerifyBlocks(const SegmentFile& file, const TaskContext& context) {
  const auto expect = [&](const std::optional<std::string_view>& bytes) {
    if (!bytes) {
      FailDamaged(file.summary().file.file->path(), "a block fails its checksum");
    }
  };
  context.ParallelFor(file.blocks().size(), [&](std::size_t block, std::size_t) {
    for (std::size_t column = 0; column < file.column_count(); ++column) {
      expect(file.ReadBlock(block, column));
    }
  });
  context.ParallelFor(file.path_entries().size(),
                      [&](std::size_t entry, std::size_t) { expect(file.ReadPathEntry(entry)); });
  file.CheckIntact();
}

/// Reading the state has verified all the other files.
void VerifyWhatIsNew(const DatabaseState& before, const DatabaseState& after,
                     const TaskContext& context) {
  ReadLog(LogTail::Between(before.load_log, after.load_log), [](FrameReader&) {});
  for (const TableId id : after.TablesChangedSince(before)) {
    const TablePtr old = before.Find(id);
    if (const TablePtr table = after.Find(id)) {
      for (const SegmentState& segment : table->state().segments) {
        if (!old || !old->FindSegment(segment.file->id())) {
          VerifyBlocks(*segment.file, context);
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

Holdings SnapshotReceiver::Begin(const Cancellation& cancellation) {
  file_.reset();
  file_name_.clear();
  manifest_.clear();
  listed_bytes_.clear();
  committer_.Settle();
  const StatePtr state = committer_.state();
  Holdings held;
  if (!state->lineage.empty()) {
    held.manifest = EncodeManifest(*state, committer_.folder());
  }
  for (const FilePrefix& prefix : state->Files()) {
    listed_bytes_[prefix.file->name()] = prefix.bytes;
    held.files.push_back({prefix.file->name(), prefix.bytes});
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
  if (const auto listed = listed_bytes_.find(name); listed != listed_bytes_.end()) {
    ExpectOfPrimary(first.offset == listed->second, "bytes that the folder has already");
  } else {
    spare_.insert(name);
  }
  file_ = files_.Open(name, first.offset);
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
  }
}

void SnapshotReceiver::RemoveSpare(const std::string& name) {
  if (spare_.contains(name)) {
    files_.Remove(name);
    spare_.erase(name);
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
  StatePtr after;
  try {
    after = ReadState(OpenManifest(manifest_, kReceivedManifest), *before,
                      must_reload_ ? Reuse::kFilesOnly : Reuse::kAll, committer_.key_stores(),
                      context.task);
  } catch (const Error& error) {
    must_reload_ = must_reload_ || error.code() == ErrorCode::kDataLoss;
    throw;
  }
  VerifyWhatIsNew(*before, *after, context.task);
  committer_.Adopt(after);
  must_reload_ = false;
  for (const FilePrefix& prefix : after->FilesNotIn(*before)) {
    spare_.erase(prefix.file->name());
  }
}

}  // namespace orrery
