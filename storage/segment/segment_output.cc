#include "storage/segment/segment_output.h"

#include <string>
#include <utility>
#include "storage/files/frames.h"

namespace orrery {
namespace {

/// Whole, aligned pieces of this size let the page cache use huge pages, which scans read faster.
constexpr std::size_t kFilePieceBytes = std::size_t{2} << 20;

template <typename T>
std::string_view BytesOf(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

}  // namespace

SegmentOutput::SegmentOutput(SegmentUse use, const WriteContext& context)
    : use_(use),
      stored_(context.folder.NewFile(FileKind::kSegment)),
      file_(context.folder.files().Open(stored_->name(), 0)) {
  if (use == SegmentUse::kScratch && context.spill_quota != nullptr) {
    claim_ = std::make_unique<SpillClaim>(*context.spill_quota, "The load");
  }
  Append(FileHeader());
}

std::uint64_t SegmentOutput::Append(std::string_view bytes) {
  if (claim_) {
    claim_->Grow(bytes.size());
  }
  std::uint64_t offset = 0;
  std::string filled_tail;
  std::string_view whole_pieces;
  {
    const MutexLock lock(mutex_);
    offset = tail_offset_ + tail_.size();
    if (const std::size_t room = kFilePieceBytes - tail_.size(); bytes.size() >= room) {
      filled_tail = std::exchange(tail_, {});
      filled_tail += bytes.substr(0, room);
      whole_pieces = bytes.substr(room, (bytes.size() - room) / kFilePieceBytes * kFilePieceBytes);
      bytes.remove_prefix(room + whole_pieces.size());
      tail_offset_ += kFilePieceBytes + whole_pieces.size();
      tail_.reserve(kFilePieceBytes);
    }
    tail_ += bytes;
  }
  if (!filled_tail.empty()) {
    const std::uint64_t start = offset - offset % kFilePieceBytes;
    file_->Write(start, filled_tail);
    if (!whole_pieces.empty()) {
      file_->Write(start + kFilePieceBytes, whole_pieces);
    }
    if (use_ == SegmentUse::kTable) {
      file_->ExpectSync(start, kFilePieceBytes + whole_pieces.size());
    }
  }
  return offset;
}

void SegmentOutput::Write(std::string_view bytes, std::span<BlockEntry> entries) {
  const std::uint64_t offset = Append(bytes);
  for (BlockEntry& entry : entries) {
    entry.checksum = Checksum(bytes.substr(entry.offset, entry.bytes));
    entry.offset += offset;
  }
}

SegmentFilePtr SegmentOutput::Finish(std::span<const std::uint32_t> column_ids,
                                     std::span<const BlockShape> blocks,
                                     std::span<const std::vector<BlockEntry>> entries,
                                     std::string_view path_directory, std::uint64_t parent_id) {
  std::string all_entries;
  for (const std::vector<BlockEntry>& column : entries) {
    all_entries += BytesOf<BlockEntry>(column);
  }
  FrameWriter directory;
  directory.AddBytes(BytesOf(column_ids));
  directory.AddBytes(BytesOf(blocks));
  directory.AddBytes(all_entries);
  if (!path_directory.empty()) {
    directory.AddBytes(path_directory);
  }
  const std::uint64_t start = Append(directory.Finish());
  const std::uint64_t size = Append(BytesOf<std::uint64_t>({&start, 1})) + sizeof(start);
  {
    const MutexLock lock(mutex_);
    file_->Write(tail_offset_, std::exchange(tail_, {}));
  }
  file_.reset();
  SegmentSummary summary{.file = {std::move(stored_), size}, .parent_id = parent_id};
  for (const BlockShape& block : blocks) {
    summary.row_count += block.row_count;
  }
  return std::make_shared<SegmentFile>(std::move(summary), SegmentFile::OnDamage::kThrow,
                                       std::move(claim_));
}

}  // namespace orrery
