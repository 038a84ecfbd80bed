#include "storage/segment/segment_scan.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "storage/rows/stored_rows.h"

namespace orrery {

void ScanBlocks(const StoredSegment& segment, const WriteContext& context,
                const std::function<Batch(std::size_t block)>& read_block, const RowSink& sink) {
  constexpr std::size_t kMostUsefulBytes = std::size_t{16} << 20;
  const std::size_t target_bytes = std::min(kMostUsefulBytes, context.WorkingBytes() / 8);
  MemoryReservation reservation(context.task.memory, "Reading a segment");
  std::size_t widest_block_bytes = 1;
  std::size_t count = 1;
  for (std::size_t first = 0; first < segment.block_count();) {
    std::vector<Batch> pieces(std::min(count, segment.block_count() - first));
    context.task.ParallelFor(pieces.size(), [&](std::size_t piece, std::size_t) {
      pieces[piece] = read_block(first + piece);
    });
    first += pieces.size();
    std::erase_if(pieces, [](const Batch& piece) { return piece.row_count == 0; });
    if (pieces.empty()) {
      continue;
    }
    std::size_t bytes = 0;
    for (const Batch& piece : pieces) {
      const std::size_t piece_bytes = MeasureRows(piece);
      widest_block_bytes = std::max(widest_block_bytes, piece_bytes);
      bytes += piece_bytes;
    }
    count = std::clamp<std::size_t>(target_bytes / widest_block_bytes, 1, count * 4);
    reservation.Resize(2 * bytes);
    Batch whole{0, std::vector<Column>(pieces.front().columns.size())};
    for (const Batch& piece : pieces) {
      whole.row_count += piece.row_count;
    }
    context.task.ParallelFor(whole.columns.size(), [&](std::size_t column, std::size_t) {
      whole.columns[column] = ExtractColumn(*segment.layout(), column, pieces);
    });
    sink(std::move(whole));
  }
}

void ScanRows(const StoredSegment& segment, const WriteContext& context, const RowSink& sink) {
  ScanBlocks(
      segment, context,
      [&](std::size_t block) { return segment.WithoutDeleted(block, segment.ReadRows(block)); },
      sink);
}

}  // namespace orrery
