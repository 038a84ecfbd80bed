#include "storage/segment/segment_output.h"

#include <string>
#include <utility>
#include "storage/encoding/block_bytes.h"
#include "storage/files/frames.h"

namespace orrery {
namespace {

template <typename T>
std::string_view BytesOf(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

}  // namespace

SegmentOutput::SegmentOutput(SegmentUse use, const WriteContext& context)
    : stored_(context.folder.NewFile(FileKind::kSegment)),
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
  const std::uint64_t offset = bytes_.fetch_add(bytes.size());
  file_->Write(offset, bytes);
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
  std::string ending = directory.Finish();
  const std::uint64_t start = bytes_;
  AppendPart(&start, 1, ending);
  Append(ending);
  file_.reset();
  SegmentSummary summary{.file = {std::move(stored_), bytes_}, .parent_id = parent_id};
  for (const BlockShape& block : blocks) {
    summary.row_count += block.row_count;
  }
  return std::make_shared<SegmentFile>(std::move(summary), SegmentFile::OnDamage::kThrow,
                                       std::move(claim_));
}

}  // namespace orrery
