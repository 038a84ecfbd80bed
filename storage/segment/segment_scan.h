#pragma once

#include <cstddef>
#include <functional>

#include "proto/types/batch.h"
#include "storage/segment/stored_segment.h"
#include "storage/segment/write_context.h"

namespace orrery {

using RowSink = std::function<void(Batch)>;

/// Calls `read_block` for every block, several at a time, and hands what they give to `sink` in
/// order, joined into batches that fit the memory at hand. A block may give a batch without rows.
void ScanBlocks(const StoredSegment& segment, const WriteContext& context,
                const std::function<Batch(std::size_t block)>& read_block, const RowSink& sink);

/// The same for all columns of the rows that are not deleted.
void ScanRows(const StoredSegment& segment, const WriteContext& context, const RowSink& sink);

}  // namespace orrery
