#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "proto/types/column.h"
#include "storage/catalog/table_definition.h"
#include "storage/segment/segment_output.h"

namespace orrery {

struct BlockPaths;

/// Writes the common paths of one column of json or jsonb into its segment, beside the documents.
class PathWriter {
 public:
  PathWriter(const ColumnDefinition& column, SegmentOutput& output, const WriteContext& context);
  PathWriter(const PathWriter&) = delete;
  PathWriter& operator=(const PathWriter&) = delete;
  ~PathWriter();

  /// Takes the documents of the segment's next blocks.
  void Append(std::span<const Column> blocks);
  /// Appends to the segment's directory of paths, and to the entries that it names.
  void Finish(std::string& directory, std::vector<BlockEntry>& entries) const;

 private:
  class Path;

  void AppendTogether(std::span<const Column> blocks);
  /// Queues the block's values with their paths, and leaves out those that there is no room for.
  void Distribute(BlockPaths& found, std::size_t row_count, std::vector<Path*>& busy);

  const std::uint32_t column_id_;
  const Type type_;
  SegmentOutput& output_;
  const TaskContext task_;
  MemoryBudget dictionary_memory_;
  std::uint32_t block_count_ = 0;
  std::map<std::string, std::unique_ptr<Path>> paths_;
};

}  // namespace orrery
