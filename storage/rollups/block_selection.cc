#include "storage/rollups/block_selection.h"

#include "storage/rollups/table_views.h"

namespace orrery {

std::shared_ptr<const Table> SelectBlocks(const Table& table,
                                          std::span<const SegmentBlocks> selected) {
  const auto* earlier = dynamic_cast<const rollup_storage::SomeBlocks*>(&table);
  const StoredTable& facts =
      earlier != nullptr ? earlier->facts() : dynamic_cast<const StoredTable&>(table);
  auto selection = std::make_shared<rollup_storage::SomeBlocks>(facts);
  for (const SegmentBlocks& some : selected) {
    if (some.first == some.end) {
      continue;
    }
    const auto [segment, first] = LocateBlock(*table.segments()[some.segment], some.first);
    const BlockRange blocks{first, first + some.end - some.first};
    selection->Add(facts.FindSegment(segment.id()), {&blocks, 1},
                   rollup_storage::CountLiveRows(segment, blocks));
  }
  return selection;
}

}  // namespace orrery
