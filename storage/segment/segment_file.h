#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/encoding/block_statistics.h"
#include "storage/files/stored_file.h"

namespace orrery {

class RowMoves;

/// These two columns hold the `ParentRuns` of an attached segment.
inline constexpr std::uint32_t kParentRowsColumnId = 0xFFFF'FFFE;
inline constexpr std::uint32_t kRunEndsColumnId = 0xFFFF'FFFF;

// Files hold these two as they lie in memory.

struct BlockShape {
  std::uint32_t row_count = 0;
  std::uint32_t parent_block = 0;
};

/// One block of one column. The parent key of an attached segment has statistics but no bytes.
struct BlockEntry {
  BlockStatistics statistics;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};

static_assert(sizeof(BlockShape) == 8 && sizeof(BlockEntry) == 72);

/// What the manifest says of a segment.
struct SegmentSummary {
  FilePrefix file;
  std::uint64_t row_count = 0;
  /// The id of the parent's segment, or 0.
  std::uint64_t parent_id = 0;
};

/// One mapped segment file. It knows its columns by id, and nothing of tables.
///
/// Thread safety: safe, except for `moves`, which only the committer's lock holder uses.
class SegmentFile {
 public:
  enum class OnDamage : std::uint8_t {
    kThrow,
    kDefer,  ///< The file opens as one without blocks, and `CheckIntact` tells why.
  };

  SegmentFile(SegmentSummary summary, OnDamage on_damage);

  [[nodiscard]] const SegmentSummary& summary() const { return summary_; }
  [[nodiscard]] std::uint64_t id() const { return summary_.file.file->id(); }

  /// Throws: kDataLoss if the directory could not be read.
  void CheckIntact() const;

  [[nodiscard]] std::span<const BlockShape> blocks() const { return blocks_; }
  [[nodiscard]] std::size_t column_count() const { return column_ids_.size(); }
  /// Columns are numbered by their place in the file.
  [[nodiscard]] std::optional<std::size_t> FindColumn(std::uint32_t column_id) const;
  [[nodiscard]] std::span<const BlockEntry> entries(std::size_t column) const {
    return entries_.subspan(column * blocks_.size(), blocks_.size());
  }
  /// None if the checksum fails. It is computed at the first read only.
  [[nodiscard]] std::optional<std::string_view> ReadBlock(std::size_t block,
                                                          std::size_t column) const;

  /// Syncs the file, unless it has been.
  void MakeDurable();

  /// Where compaction has put the rows, for transactions that began before it. Null until then.
  std::shared_ptr<const RowMoves> moves;

 private:
  void ReadDirectory();

  SegmentSummary summary_;
  std::shared_ptr<const MappedFile> mapped_;
  std::string_view bytes_;
  std::string damage_;
  std::span<const std::uint32_t> column_ids_;
  std::span<const BlockShape> blocks_;
  std::span<const BlockEntry> entries_;
  mutable std::vector<std::atomic<bool>> verified_;
  std::atomic<bool> is_durable_ = false;
};

using SegmentFilePtr = std::shared_ptr<SegmentFile>;

}  // namespace orrery
