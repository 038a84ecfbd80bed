#include "storage/segment/segment_file.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "proto/types/error.h"
#include "storage/encoding/block_encoder.h"
#include "storage/files/frames.h"

namespace orrery {
namespace {

template <typename T>
std::span<const T> TakeArray(FrameReader& frame) {
  const std::string_view bytes = frame.TakeBytes();
  frame.Expect(bytes.size() % sizeof(T) == 0);
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace

SegmentFile::SegmentFile(SegmentSummary summary, OnDamage on_damage)
    : summary_(std::move(summary)) {
  try {
    ReadDirectory();
  } catch (const Error& error) {
    if (on_damage == OnDamage::kThrow) {
      throw;
    }
    damage_ = error.what();
  }
}

void SegmentFile::ReadDirectory() {
  const std::string path = summary_.file.file->path();
  mapped_ = MapPrefix(summary_.file);
  bytes_ = mapped_->bytes().substr(0, summary_.file.bytes);
  CheckFileHeader(bytes_, path);

  std::uint64_t start = 0;
  const std::size_t end = bytes_.size() - sizeof(start);
  std::memcpy(&start, bytes_.data() + end, sizeof(start));
  if (start > end || start % 8 != 0) {
    FailDamaged(path, "its directory cannot be found");
  }
  std::string_view directory = bytes_.substr(start, end - start);
  FrameReader frame(directory, path);
  const auto column_ids = TakeArray<std::uint32_t>(frame);
  const auto blocks = TakeArray<BlockShape>(frame);
  const auto entries = TakeArray<BlockEntry>(frame);
  frame.Expect(entries.size() == column_ids.size() * blocks.size());
  frame.Expect(summary_.parent_id == 0 ||
               (column_ids.size() > 2 && column_ids.back() == kRunEndsColumnId));
  std::uint64_t row_count = 0;
  for (const BlockShape& block : blocks) {
    frame.Expect(block.row_count > 0 && block.row_count <= kMaxBlockRows);
    row_count += block.row_count;
  }
  frame.Expect(row_count == summary_.row_count &&
               std::ranges::all_of(entries, [&](const BlockEntry& entry) {
                 return entry.offset % 8 == 0 && entry.offset <= start &&
                        entry.bytes <= start - entry.offset;
               }));
  column_ids_ = column_ids;
  blocks_ = blocks;
  entries_ = entries;
  verified_ = std::vector<std::atomic<bool>>(entries.size());
}

void SegmentFile::CheckIntact() const {
  if (!damage_.empty()) {
    throw Error(ErrorCode::kDataLoss, damage_);
  }
}

std::optional<std::size_t> SegmentFile::FindColumn(std::uint32_t column_id) const {
  const std::size_t column = std::ranges::find(column_ids_, column_id) - column_ids_.begin();
  return column < column_ids_.size() ? std::optional(column) : std::nullopt;
}

std::optional<std::string_view> SegmentFile::ReadBlock(std::size_t block,
                                                       std::size_t column) const {
  const std::size_t index = column * blocks_.size() + block;
  const BlockEntry& entry = entries_[index];
  const std::string_view bytes(bytes_.data() + entry.offset, entry.bytes);
  if (!verified_[index].load(std::memory_order_relaxed)) [[unlikely]] {
    if (Checksum(bytes) != entry.checksum) {
      return std::nullopt;
    }
    verified_[index].store(true, std::memory_order_relaxed);
  }
  return bytes;
}

void SegmentFile::MakeDurable() {
  if (!is_durable_) {
    const StoredFile& file = *summary_.file.file;
    file.files().Open(file.name(), summary_.file.bytes)->Sync();
    is_durable_ = true;
  }
}

}  // namespace orrery
