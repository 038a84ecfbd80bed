#include "storage/replication/snapshot_sender.h"

#include <absl/container/flat_hash_map.h>
#include <xxhash.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "proto/types/error.h"
#include "storage/maintenance/check.h"
#include "storage/state/committer.h"
#include "storage/state/manifest.h"

namespace orrery {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
constexpr std::size_t kBytesBetweenSignsOfLife = std::size_t{32} << 20;

class SnapshotSender {
 public:
  SnapshotSender(Committer& committer, const Holdings& held, const PieceSink& sink,
                 const Cancellation& cancellation)
      : sink_(sink), cancellation_(cancellation) {
    const DatabaseState state = committer.state()->WithoutTemporaryTables();
    if (!held.manifest.empty()) {
      const Lineage theirs = LineageIn(held.manifest, "The replica's manifest");
      if (committer.is_replica() && theirs.Has(state.lineage.last()) &&
          !state.lineage.Has(theirs.last())) {
        Fail(ErrorCode::kUnavailable, "That server is a replica too, and has yet to catch up.");
      }
      state.lineage.CheckContinues(theirs);
    }
    manifest_ = EncodeManifest(state, committer.folder());
    Plan(state, held);
  }

  void Send() {
    if (!unused_.empty()) {
      sink_({.unused_files = std::move(unused_)});
    }
    for (; !lacking_.empty(); lacking_.pop_front()) {
      SendFile(lacking_.front());
    }
    sink_({.file_name = kManifestName, .data = manifest_});
  }

 private:
  struct LackingFile {
    FilePrefix prefix;
    /// Null for a log.
    SegmentFilePtr segment;
    /// May be null.
    const HeldFile* held = nullptr;
  };

  void Plan(const DatabaseState& state, const Holdings& held) {
    absl::flat_hash_map<std::string, const HeldFile*> by_name;
    for (const HeldFile& file : held.files) {
      if (!file.checksum && held.manifest.empty()) {
        Fail(ErrorCode::kInvalidArgument, "A held file needs a checksum, or else a manifest.");
      }
      by_name[file.name] = &file;
    }
    const auto add = [&](const FilePrefix& prefix, const SegmentFilePtr& segment) {
      const auto found = by_name.extract(prefix.file->name());
      const HeldFile* file = found ? found.mapped() : nullptr;
      if (file == nullptr || file->checksum || file->bytes != prefix.bytes) {
        lacking_.push_back({prefix, segment, file});
      }
    };
    for (const auto& [id, table] : state.stored_tables()) {
      for (const SegmentState& segment : table->state().segments) {
        add(segment.file->summary().file, segment.file);
      }
    }
    for (const FilePrefix& log : state.Files()) {
      if (log.file->kind() != FileKind::kSegment) {
        add(log, nullptr);
      }
    }
    // The oldest are the likeliest to be of use still, if the copy is cut off and resumes.
    std::ranges::sort(lacking_, {}, [](const LackingFile& file) { return file.prefix.file->id(); });
    for (const auto& [name, file] : by_name) {
      if (file->checksum) {
        unused_.push_back(name);
      }
    }
  }

  void SendFile(const LackingFile& file) {
    const FilePrefix& prefix = file.prefix;
    try {
      if (!file.segment && prefix.IsLost()) {
        FailDamaged(prefix.file->path(), "it is missing, cut short or changed");
      }
      const std::uint64_t kept = KeptBytes(file);
      if (kept == prefix.bytes) {
        sink_({.file_name = prefix.file->name(), .offset = kept});
      } else if (file.segment) {
        std::uint64_t offset = 0;
        file.segment->Copy([&](std::string_view part) {
          SendPart(prefix, std::exchange(offset, offset + part.size()), part, kept);
        });
      } else {
        // It verifies afterwards, which also covers a read that failed on the way.
        const auto mapped = MapPrefix(prefix);
        SendPart(prefix, 0, mapped->bytes().substr(0, prefix.bytes), kept);
        const bool ends_with_a_frame = file.held != nullptr && !file.held->checksum;
        const LogTail tail{prefix, ends_with_a_frame ? kept : 0};
        VerifyTail(tail, mapped->bytes());
      }
    } catch (const Error& error) {
      if (file.segment || error.code() != ErrorCode::kDataLoss) {
        throw;
      }
      Fail(error.kind(), "{}{}", error.what(), kRemedyForALog);
    }
  }

  /// The caller's word on where a frame ends is no ground to call a log damaged.
  static void VerifyTail(const LogTail& tail, std::string_view bytes) {
    try {
      ReadFrames(tail, bytes, [](FrameReader&) {});
    } catch (const Error&) {
      if (tail.from == 0) {
        tail.log.file->MarkDamaged();
        throw;
      }
      VerifyTail({tail.log}, bytes);
      Fail(ErrorCode::kInvalidArgument, "No manifest lists {} with {} bytes.",
           tail.log.file->name(), tail.from);
    }
  }

  /// How much of the file's front the folder has, and has right.
  [[nodiscard]] std::uint64_t KeptBytes(const LackingFile& file) const {
    if (file.held == nullptr || file.held->bytes > file.prefix.bytes) {
      return 0;
    }
    if (!file.held->checksum) {
      return file.held->bytes;
    }
    const auto mapped = MapPrefix(file.prefix);
    const std::string_view bytes = mapped->bytes().substr(0, file.held->bytes);
    const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash(XXH3_createState(),
                                                                        XXH3_freeState);
    XXH3_64bits_reset(hash.get());
    for (std::size_t start = 0; start < bytes.size(); start += kBytesBetweenSignsOfLife) {
      cancellation_.Check();
      if (start > 0) {
        sink_({});
      }
      XXH3_64bits_update(hash.get(), &bytes[start],
                         std::min(kBytesBetweenSignsOfLife, bytes.size() - start));
    }
    return XXH3_64bits_digest(hash.get()) == file.held->checksum ? bytes.size() : 0;
  }

  /// `part` lies at `offset` in the file, of which the first `kept` bytes are left out.
  void SendPart(const FilePrefix& prefix, std::uint64_t offset, std::string_view part,
                std::uint64_t kept) const {
    cancellation_.Check();
    if (offset + part.size() <= kept) {
      sink_({});
    }
    for (std::size_t start = std::max(kept, offset) - offset; start < part.size();
         start += kPieceBytes) {
      cancellation_.Check();
      sink_({prefix.file->name(), offset + start, part.substr(start, kPieceBytes)});
    }
  }

  const PieceSink& sink_;
  const Cancellation& cancellation_;
  std::string manifest_;
  std::deque<LackingFile> lacking_;
  std::vector<std::string> unused_;
};

}  // namespace

void SendSnapshot(Committer& committer, const Holdings& held, const PieceSink& sink,
                  const Cancellation& cancellation) {
  SnapshotSender(committer, held, sink, cancellation).Send();
}

}  // namespace orrery
