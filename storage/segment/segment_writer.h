#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <optional>
#include "proto/types/batch.h"
#include "storage/catalog/table_layout.h"
#include "storage/encoding/block_encoder.h"
#include "storage/paths/path_writer.h"
#include "storage/segment/segment_file.h"
#include "storage/segment/segment_output.h"
#include "storage/segment/write_context.h"

namespace orrery {

/// Cuts rows in stored form into blocks, and encodes and writes those in parallel.
class SegmentWriter {
 public:
  /// With a `parent_id`, the last column of the rows holds the row id of each one's parent in that
  /// segment, and these never descend.
  SegmentWriter(LayoutPtr layout, SegmentUse use, const WriteContext& context,
                std::uint64_t parent_id = 0);

  void Append(Batch rows);
  /// Null if there were no rows. The file is not synced yet.
  [[nodiscard]] SegmentFilePtr Finish();

 private:
  struct Cut {
    std::size_t first = 0;
    std::size_t count = 0;
  };
  class PendingColumn;
  enum class Rest : std::uint8_t { kKeep, kWrite };

  void Flush(Rest rest);
  [[nodiscard]] std::vector<Cut> CutBlocks(std::span<const PendingColumn> columns, Rest rest) const;
  void WriteBlocks(std::span<const PendingColumn> columns, std::size_t column,
                   std::span<const Cut> cuts, std::span<BlockEntry> entries);
  void WritePaths(std::span<const PendingColumn> columns, std::span<const Cut> cuts);
  BlockStatistics EncodeBlock(const Column& source, std::size_t column, std::string& bytes) const;

  LayoutPtr layout_;
  SegmentUse use_;
  WriteContext context_;
  std::size_t block_rows_;
  std::uint64_t parent_id_;
  std::optional<SegmentOutput> output_;
  std::vector<Batch> pending_;
  std::size_t pending_bytes_ = 0;
  MemoryReservation reservation_;

  std::vector<std::uint32_t> column_ids_;
  std::vector<BlockShape> blocks_;
  std::vector<std::vector<BlockEntry>> entries_;
  /// By column.
  std::map<std::size_t, PathWriter> paths_;
};

}  // namespace orrery
