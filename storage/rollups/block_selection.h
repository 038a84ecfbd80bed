#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "storage/table/table.h"

namespace orrery {

/// The blocks from `first` to before `end` of the segment at a position in its table's list.
struct SegmentBlocks {
  std::size_t segment = 0;
  std::size_t first = 0;
  std::size_t end = 0;
};

/// A table on disk with only some of its blocks, which ascend. The snapshot must outlive it.
/// Requires: `table` is a snapshot's own, or a selection of one, as a `Coverage` has.
[[nodiscard]] std::shared_ptr<const Table> SelectBlocks(const Table& table,
                                                        std::span<const SegmentBlocks> selected);

}  // namespace orrery
