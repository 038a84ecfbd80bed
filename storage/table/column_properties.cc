#include "storage/table/column_properties.h"

namespace orrery {

bool HasCodesThroughout(const Table& table, std::size_t column) {
  if (column >= table.definition().columns.size() || table.key_space(column) == nullptr) {
    return false;
  }
  for (const auto& segment : table.segments()) {
    for (std::size_t block = 0, count = segment->block_count(); block < count; ++block) {
      const BlockStatistics& statistics = segment->statistics(block, column);
      if (statistics.max_code == 0 && !statistics.all_null()) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace orrery
