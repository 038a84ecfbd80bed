#include "storage/maintenance/backup.h"

#include "proto/types/error.h"
#include "storage/maintenance/check.h"
#include "storage/state/manifest.h"

namespace orrery {
namespace {

/// It verifies afterwards, which also covers a read that failed on the way.
void SendLog(const FilePrefix& log, const std::function<void(std::string_view)>& send) {
  try {
    if (log.IsLost()) {
      FailDamaged(log.file->path(), "it is missing, cut short or changed");
    }
    const auto mapped = MapPrefix(log);
    send(mapped->bytes().substr(0, log.bytes));
    ReadFrames(log, mapped->bytes(), [](FrameReader&) {});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDataLoss) {
      throw;
    }
    log.file->MarkDamaged();
    Fail(error.kind(), "{}{}", error.what(), kRemedyForALog);
  }
}

}  // namespace

void SendBackup(const DatabaseState& whole, const DataFolder& folder, const BackupSink& sink,
                const Cancellation& cancellation) {
  const DatabaseState state = whole.WithoutTemporaryTables();
  const auto send = [&](const std::string& name, std::string_view bytes) {
    constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
    for (std::size_t start = 0; start < bytes.size(); start += kPieceBytes) {
      cancellation.Check();
      sink(name, bytes.substr(start, kPieceBytes));
    }
  };
  for (const FilePrefix& log : state.Files()) {
    if (log.file->kind() != FileKind::kSegment) {
      SendLog(log, [&](std::string_view bytes) { send(log.file->name(), bytes); });
    }
  }
  for (const auto& [id, table] : state.stored_tables()) {
    for (const SegmentState& segment : table->state().segments) {
      segment.file->Copy(
          [&](std::string_view bytes) { send(segment.file->summary().file.file->name(), bytes); });
    }
  }
  send(kManifestName, EncodeManifest(state, folder));
}

}  // namespace orrery
