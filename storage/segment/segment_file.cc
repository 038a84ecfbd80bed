#include "storage/segment/segment_file.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "proto/types/error.h"
#include "runtime/task_context.h"
#include "storage/encoding/block_encoder.h"
#include "storage/files/frames.h"

namespace orrery {
namespace {

/// A page that was read so recently is hardly ever dropped. So a burst of queries, as of one
/// dashboard, verifies each block once.
constexpr std::chrono::seconds kTrustTime(10);

template <typename T>
std::span<const T> TakeArray(FrameReader& frame) {
  const std::string_view bytes = frame.TakeBytes();
  frame.Expect(bytes.size() % sizeof(T) == 0);
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace

SegmentFile::SegmentFile(SegmentSummary summary, OnDamage on_damage,
                         std::unique_ptr<SpillClaim> claim)
    : summary_(std::move(summary)), claim_(std::move(claim)) {
  try {
    mapped_ = MapPrefix(summary_.file);
    ReadDirectory();
  } catch (const Error& error) {
    if (on_damage == OnDamage::kThrow) {
      throw;
    }
    damage_ = error.what();
  }
}

SegmentFile::SegmentFile(SegmentSummary summary, std::shared_ptr<const MappedFile> copy)
    : summary_(std::move(summary)), mapped_(std::move(copy)) {
  ReadDirectory();
}

void SegmentFile::ReadDirectory() {
  const std::string path = summary_.file.file->path();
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
  const std::string_view path_directory = frame.at_end() ? "" : frame.TakeBytes();
  frame.Expect(path_directory.empty() ? entries.size() == column_ids.size() * blocks.size()
                                      : entries.size() >= column_ids.size() * blocks.size());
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
  path_directory_ = path_directory;
  directory_ = bytes_.substr(start);
  directory_checksum_ = Checksum(directory_);
  verified_in_ = std::vector<std::atomic<std::uint32_t>>(entries.size());
}

void SegmentFile::CheckIntact() const {
  if (!damage_.empty()) {
    throw Error(ErrorCode::kDataLoss, damage_);
  }
  if (mapped_->has_failed()) {
    FailDamaged(summary_.file.file->path(), "it has been cut short, or the disk cannot read it");
  }
  if (is_directory_damaged_) {
    FailDamaged(summary_.file.file->path(), "its directory fails its checksum");
  }
}

bool SegmentFile::has_shown_damage() const {
  return has_shown_damage_ || !damage_.empty() || mapped_->has_failed() || is_directory_damaged_;
}

void SegmentFile::Verify(const TaskContext& context) {
  constexpr std::size_t kEntriesPerMorsel = 16;
  Reverify();
  CheckIntact();
  context.ParallelFor((entries_.size() + kEntriesPerMorsel - 1) / kEntriesPerMorsel,
                      [&](std::size_t morsel, std::size_t) {
                        const std::size_t end =
                            std::min((morsel + 1) * kEntriesPerMorsel, entries_.size());
                        for (std::size_t index = morsel * kEntriesPerMorsel; index < end; ++index) {
                          if (!ReadEntry(index)) {
                            FailDamaged(summary_.file.file->path(), "a block fails its checksum");
                          }
                        }
                      });
  CheckIntact();
}

void SegmentFile::Refresh() {
  const StoredFile& file = *summary_.file.file;
  const std::optional<FileStamp> stamp = file.files().Stamp(file.name());
  const auto now = std::chrono::steady_clock::now();
  const MutexLock lock(refreshing_);
  if (std::exchange(stamp_, stamp) != stamp || now > trusted_until_) {
    trusted_until_ = now + kTrustTime;
    Reverify();
  }
}

void SegmentFile::Reverify() {
  DistrustBlocks();
  is_directory_damaged_ = Checksum(directory_) != directory_checksum_;
}

std::optional<std::size_t> SegmentFile::FindColumn(std::uint32_t column_id) const {
  const std::size_t column = std::ranges::find(column_ids_, column_id) - column_ids_.begin();
  return column < column_ids_.size() ? std::optional(column) : std::nullopt;
}

std::optional<std::string_view> SegmentFile::ReadEntry(std::size_t index) const {
  const BlockEntry& entry = entries_[index];
  const std::string_view bytes(bytes_.data() + entry.offset, entry.bytes);
  // A scan reads the column's next block soon, and would wait for its entry and then its header.
  if (index + 2 < entries_.size()) {
    __builtin_prefetch(&entries_[index + 2]);
    __builtin_prefetch(&entries_[index + 2].offset);
    __builtin_prefetch(bytes_.data() + entries_[index + 1].offset);
  }
  const std::uint32_t period = trust_period_.load(std::memory_order_relaxed);
  if (verified_in_[index].load(std::memory_order_relaxed) != period) [[unlikely]] {
    if (Checksum(bytes) != entry.checksum) {
      NoteDamage();
      return std::nullopt;
    }
    verified_in_[index].store(period, std::memory_order_relaxed);
  }
  return bytes;
}

void SegmentFile::Copy(const std::function<void(std::string_view)>& sink) {
  constexpr std::size_t kLeastPartBytes = std::size_t{1} << 20;
  Reverify();
  CheckIntact();
  const std::string path = summary_.file.file->path();
  CheckFileHeader(bytes_, path);
  std::vector<BlockEntry> in_order(entries_.begin(), entries_.end());
  std::ranges::sort(in_order, {}, &BlockEntry::offset);
  std::size_t sent = 0;
  for (const BlockEntry& entry : in_order) {
    if (entry.offset >= sent + kLeastPartBytes) {
      sink(bytes_.substr(sent, entry.offset - sent));
      sent = entry.offset;
    }
    if (Checksum(bytes_.substr(entry.offset, entry.bytes)) != entry.checksum) {
      NoteDamage();
      FailDamaged(path, "a block fails its checksum");
    }
  }
  sink(bytes_.substr(sent));
  Reverify();
  CheckIntact();
}

void SegmentFile::MakeDurable() {
  if (!is_durable_) {
    const StoredFile& file = *summary_.file.file;
    file.files().Open(file.name(), summary_.file.bytes)->Sync();
    is_durable_ = true;
  }
}

}  // namespace orrery
