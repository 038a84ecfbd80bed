#include "storage/segment/code_statistics.h"

#include <cstdint>

namespace orrery {
namespace {

/// `codes`, with repeats left out where that is cheap.
std::vector<Code> FewerCodes(const std::vector<Code>& codes, const BlockStatistics& statistics) {
  const std::size_t span = statistics.max_code - statistics.min_code + 1;
  if (span > codes.size()) {
    return codes;
  }
  std::vector<std::uint8_t> seen(span + 1);
  for (const Code code : codes) {
    seen[code == 0 ? span : code - statistics.min_code] = 1;
  }
  std::vector<Code> distinct;
  for (std::size_t offset = 0; offset < span; ++offset) {
    if (seen[offset] != 0) {
      distinct.push_back(statistics.min_code + offset);
    }
  }
  return distinct;
}

}  // namespace

BlockStatistics StatisticsOfCodes(const TableLayout& layout, std::size_t column,
                                  const std::vector<Code>& codes) {
  BlockStatistics statistics = BlockStatistics::OfCodes(codes);
  if (!layout.definition.columns[column].hidden && !statistics.all_null()) {
    const BlockStatistics bounds =
        BlockStatistics::Of(layout.key_stores[column]->Decode(FewerCodes(codes, statistics), 0));
    statistics.min = bounds.min;
    statistics.max = bounds.max;
  }
  return statistics;
}

}  // namespace orrery
