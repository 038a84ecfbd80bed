#include "storage/table/table_usage.h"

#include <map>

#include "storage/paths/stored_path.h"
#include "storage/state/stored_table.h"

namespace orrery {

TableUsage MeasureTable(const Table& table) {
  const TableState& state = static_cast<const StoredTable&>(table).state();
  TableUsage usage{state.row_log.log.bytes, state.rows ? state.rows->memory_bytes() : 0};
  for (const auto& keys : state.layout->OwnKeyStores()) {
    usage.disk_bytes += keys->disk_bytes();
    usage.memory_bytes += keys->memory_bytes();
  }
  for (const SegmentState& segment : state.segments) {
    const SegmentSummary& summary = segment.file->summary();
    usage.segments.push_back(
        {segment.file->id(), summary.row_count, summary.row_count - segment.live_row_count(),
         segment.file->blocks().size(), summary.file.bytes + segment.deletion_file.bytes});
    usage.disk_bytes += usage.segments.back().disk_bytes;
  }
  return usage;
}

std::vector<EncodingUsage> MeasureEncodings(const Table& table) {
  const auto& stored = static_cast<const StoredTable&>(table);
  std::vector<EncodingUsage> all;
  for (std::size_t column = 0; column < table.definition().visible_column_count(); ++column) {
    if (table.definition().is_resident()) {
      all.push_back({column, "resident", 0, stored.dimension().memory_bytes(column)});
    }
    std::map<std::string, EncodingUsage> by_name;
    for (const SegmentPtr& segment : stored.stored_segments()) {
      for (std::size_t block = 0; block < segment->block_count(); ++block) {
        const BlockEntry* entry = segment->entry(block, column);
        const std::string name = entry == nullptr    ? "default"
                                 : entry->bytes == 0 ? "attached"
                                                     : segment->Read(block, column).EncodingName();
        EncodingUsage& usage = by_name.try_emplace(name, EncodingUsage{column, name}).first->second;
        ++usage.block_count;
        usage.bytes += entry != nullptr ? entry->bytes : 0;
      }
      if (table.definition().columns[column].type.is_json()) {
        for (const StoredPath& path : StoredPath::AllOf(*segment, column)) {
          EncodingUsage& usage =
              by_name.try_emplace("paths", EncodingUsage{column, "paths"}).first->second;
          usage.block_count += path.name().empty() ? 0 : path.blocks().size();
          usage.bytes += path.disk_bytes();
        }
      }
    }
    for (const auto& [name, usage] : by_name) {
      all.push_back(usage);
    }
  }
  return all;
}

}  // namespace orrery
