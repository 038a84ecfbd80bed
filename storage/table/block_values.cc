#include "storage/table/block_values.h"

#include <vector>

#include "storage/table/parent_keys.h"

namespace orrery {

Column ReadBlockValues(const Table& table, const Segment& segment, std::size_t block,
                       std::size_t column) {
  if (segment.statistics(block, column).max_code == 0) {
    return IsParentKey(table, column) ? ExpandParentKeys(segment, block, column)
                                      : segment.ReadValues(block, column);
  }
  std::vector<Code> codes(segment.row_count(block));
  segment.Read(block, column).DecodeCodes(codes);
  return table.key_space(column)->Decode(codes, 0).WithType(
      table.definition().columns[column].type);
}

Column GatherBlockValues(const Table& table, const Segment& segment, std::size_t block,
                         std::size_t column, std::span<const std::uint32_t> rows) {
  if (IsParentKey(table, column) && segment.statistics(block, column).max_code == 0) {
    return GatherParentKeys(segment, block, column, rows);
  }
  const Type type = table.definition().columns[column].type;
  if (const BlockStatistics& statistics = segment.statistics(block, column);
      type.holds_views() && statistics.max_code == 0 && !statistics.all_null() &&
      !segment.IsInFile(block, column)) {
    return segment.ReadValues(block, column).Take(rows);
  }
  const ColumnBlock stored = segment.Read(block, column);
  if (!stored.is_coded()) {
    return stored.Gather(type, rows);
  }
  std::vector<Code> codes(rows.size());
  stored.GatherCodes(rows, codes);
  return table.key_space(column)->Decode(codes, 0).WithType(type);
}

}  // namespace orrery
