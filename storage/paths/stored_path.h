#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/encoding/column_block.h"
#include "storage/paths/path_values.h"
#include "storage/segment/stored_segment.h"

namespace orrery {

// Files hold these two as they lie in memory.

struct PathHeader {
  std::uint32_t column_id = 0;
  std::uint32_t name_bytes = 0;
  std::uint32_t block_count = 0;
  /// Among the segment's path entries.
  std::uint32_t first_entry = 0;
};

/// What one block has of a path. Its parts count the path's entries from 1, and 0 is none.
struct PathBlock {
  std::uint32_t block = 0;
  /// Codes or plain values. For the empty path, the sorted hashes of the paths that are left out.
  std::uint32_t values = 0;
  /// The values that the block adds to the dictionary of the path in its segment.
  std::uint32_t new_values = 0;
  std::uint32_t numbers = 0;
  NumberStyle style;
};

static_assert(sizeof(PathHeader) == 16 && sizeof(PathBlock) == 20);

/// A view of one path of one column, in a segment that outlives it. Throws: kDataLoss.
///
/// Thread safety: safe.
class StoredPath {
 public:
  /// The first is the empty path, which has a block for each one whose paths were looked for.
  [[nodiscard]] static std::vector<StoredPath> AllOf(const StoredSegment& segment,
                                                     std::size_t column);

  [[nodiscard]] std::string_view name() const { return name_; }
  /// They ascend.
  [[nodiscard]] std::span<const PathBlock> blocks() const { return blocks_; }
  /// By the segment's blocks. Null where the path is not stored.
  [[nodiscard]] std::vector<const PathBlock*> ByBlock() const;
  [[nodiscard]] std::uint64_t disk_bytes() const;

  [[nodiscard]] const BlockStatistics& statistics(std::uint32_t part) const;
  [[nodiscard]] ColumnBlock Read(std::uint32_t part) const { return ColumnBlock(ReadBytes(part)); }
  [[nodiscard]] PathNumbers ReadNumbers(const PathBlock& block) const;
  /// Requires: the empty path.
  [[nodiscard]] std::span<const std::uint32_t> ReadLeftOut(const PathBlock& block) const;

 private:
  [[nodiscard]] std::size_t EntryOf(std::uint32_t part) const;
  [[nodiscard]] std::string_view ReadBytes(std::uint32_t part) const;
  [[noreturn]] void FailFor(std::string_view symptom) const;

  const StoredSegment* segment_ = nullptr;
  std::size_t column_ = 0;
  std::string_view name_;
  std::span<const PathBlock> blocks_;
  std::size_t first_entry_ = 0;
};

}  // namespace orrery
