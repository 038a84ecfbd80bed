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

#include <chrono>
#include <functional>
#include "runtime/mutex.h"
#include "runtime/spill_quota.h"
#include "storage/encoding/block_statistics.h"
#include "storage/files/stored_file.h"

namespace orrery {

struct TaskContext;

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
/// The kernel may drop its pages and read them again at any time, and anyone may write to the file.
/// So a checksum that has passed is trusted only for a short time, and while the file is untouched.
///
/// Thread safety: safe.
class SegmentFile {
 public:
  enum class OnDamage : std::uint8_t {
    kThrow,
    kDefer,  ///< The file opens as one without blocks, and `CheckIntact` tells why.
  };

  /// A scratch file keeps its `claim` for as long as it lives.
  SegmentFile(SegmentSummary summary, OnDamage on_damage, std::unique_ptr<SpillClaim> claim = {});
  /// Reads `copy` in place of the file. Throws: kDataLoss.
  SegmentFile(SegmentSummary summary, std::shared_ptr<const MappedFile> copy);

  [[nodiscard]] const SegmentSummary& summary() const { return summary_; }
  [[nodiscard]] std::uint64_t id() const { return summary_.file.file->id(); }
  /// Of the directory, which holds those of all blocks.
  [[nodiscard]] std::uint64_t checksum() const { return directory_checksum_; }

  /// Throws: kDataLoss if the directory is damaged, or some bytes could not be read.
  void CheckIntact() const;
  /// Before a query: ends the trust in what has been verified, if that is due.
  void Refresh();
  /// Verifies the directory now, and each block at its next read.
  void Reverify();
  void DistrustBlocks() { ++trust_period_; }
  /// Verifies all of it now. Throws: kDataLoss.
  void Verify(const TaskContext& context);
  /// Whether any read or check has met damage.
  [[nodiscard]] bool has_shown_damage() const;
  void NoteDamage() const { has_shown_damage_ = true; }

  [[nodiscard]] std::span<const BlockShape> blocks() const { return blocks_; }
  [[nodiscard]] std::size_t column_count() const { return column_ids_.size(); }
  [[nodiscard]] std::span<const std::uint32_t> column_ids() const { return column_ids_; }
  /// Columns are numbered by their place in the file.
  [[nodiscard]] std::optional<std::size_t> FindColumn(std::uint32_t column_id) const;
  [[nodiscard]] std::span<const BlockEntry> entries(std::size_t column) const {
    return entries_.subspan(column * blocks_.size(), blocks_.size());
  }
  /// None if the checksum fails.
  [[nodiscard]] std::optional<std::string_view> ReadBlock(std::size_t block,
                                                          std::size_t column) const {
    return ReadEntry(column * blocks_.size() + block);
  }

  /// The paths of JSON that are stored beside the columns. `StoredPath` reads them.
  [[nodiscard]] std::string_view path_directory() const { return path_directory_; }
  [[nodiscard]] std::span<const BlockEntry> path_entries() const {
    return entries_.subspan(column_count() * blocks_.size());
  }
  [[nodiscard]] std::optional<std::string_view> ReadPathEntry(std::size_t entry) const {
    return ReadEntry(column_count() * blocks_.size() + entry);
  }

  /// Hands over the whole file in order, each part once it is verified. Throws: kDataLoss.
  void Copy(const std::function<void(std::string_view)>& sink);
  /// Syncs the file, unless it has been.
  void MakeDurable();

 private:
  void ReadDirectory();
  [[nodiscard]] std::optional<std::string_view> ReadEntry(std::size_t index) const;

  SegmentSummary summary_;
  std::shared_ptr<const MappedFile> mapped_;
  std::string_view bytes_;
  std::string damage_;
  std::span<const std::uint32_t> column_ids_;
  std::span<const BlockShape> blocks_;
  std::span<const BlockEntry> entries_;
  std::string_view path_directory_;
  std::string_view directory_;
  std::uint64_t directory_checksum_ = 0;
  std::atomic<bool> is_directory_damaged_ = false;
  mutable std::atomic<bool> has_shown_damage_ = false;
  /// For each entry, the period in which it last passed.
  mutable std::vector<std::atomic<std::uint32_t>> verified_in_;
  std::atomic<std::uint32_t> trust_period_ = 1;
  Mutex refreshing_;
  std::optional<FileStamp> stamp_ ABSL_GUARDED_BY(refreshing_);
  std::chrono::steady_clock::time_point trusted_until_ ABSL_GUARDED_BY(refreshing_);
  std::unique_ptr<SpillClaim> claim_;
  std::atomic<bool> is_durable_ = false;
};

using SegmentFilePtr = std::shared_ptr<SegmentFile>;

}  // namespace orrery
