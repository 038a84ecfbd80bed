#include "storage/sort/segment_merge.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>
#include <vector>

#include "storage/rows/row_comparison.h"
#include "storage/rows/stored_rows.h"
#include "storage/sort/row_sort.h"
#include "storage/sort/stretch_merge.h"
#include "storage/table/row_id.h"

namespace orrery {
namespace {

/// A round needs this many times the bytes that it has read: for those, their sorted copy, and
/// keys.
constexpr std::size_t kRoundMemoryFactor = 3;
constexpr std::size_t kMostUsefulRoundBytes = std::size_t{48} << 20;

Batch ReadLiveRows(const StoredSegment& segment, RowPlace place, Origins origins) {
  Batch rows = segment.ReadRows(place.block);
  if (origins == Origins::kAppend) {
    const auto ids = rows.columns.emplace_back(Column::Uninitialized(kBigIntType, rows.row_count))
                         .mutable_values<std::int64_t>();
    std::iota(ids.begin(), ids.end(), place.id());
  }
  return segment.WithoutDeleted(place.block, std::move(rows));
}

std::size_t LargestBlockOf(const SegmentFile& file) {
  std::vector<std::uint64_t> bytes(file.blocks().size());
  for (std::size_t column = 0; column < file.column_count(); ++column) {
    for (std::size_t block = 0; const BlockEntry& entry : file.entries(column)) {
      bytes[block++] += entry.bytes;
    }
  }
  return std::ranges::max_element(bytes) - bytes.begin();
}

class SegmentMerger {
 public:
  SegmentMerger(std::span<const SegmentPtr> segments, std::span<const std::size_t> order,
                Origins origins, const WriteContext& context)
      : segments_(segments),
        layout_(*segments.front()->layout()),
        order_(order),
        origins_(origins),
        context_(context),
        cursors_(segments.size()),
        round_bytes_(
            std::min(kMostUsefulRoundBytes, context.WorkingBytes() / kRoundMemoryFactor / 2)),
        reservation_(context.task.memory, "Merging segments") {}

  void Run(const RowSink& sink) {
    while (true) {
      while (ReadMore()) {
      }
      const std::vector<Column> limit = RoundLimit();
      std::vector<std::vector<KeyedRows>> taken(cursors_.size());
      context_.task.ParallelFor(cursors_.size(), [&](std::size_t source, std::size_t) {
        taken[source] = TakeUpTo(cursors_[source], limit);
      });
      std::erase_if(taken, [](const auto& pieces) { return pieces.empty(); });
      if (taken.empty()) {
        return;
      }
      const bool is_one_list = taken.size() == 1;
      if (auto merged =
              is_one_list ? std::nullopt : TryMergeStretches(layout_, taken, context_.task)) {
        taken.clear();
        sink(std::move(*merged));
        continue;
      }
      std::vector<Batch> pieces;
      for (std::vector<KeyedRows>& list : std::exchange(taken, {})) {
        for (KeyedRows& part : list) {
          pieces.push_back(std::move(part.rows));
        }
      }
      if (!is_one_list) {
        sink(SortRows(layout_, order_, std::move(pieces), context_.task));
      } else {
        std::ranges::for_each(pieces, [&](Batch& piece) { sink(std::move(piece)); });
      }
    }
  }

 private:
  struct Piece {
    Batch rows;
    std::vector<Column> key;
    std::size_t bytes = 0;
    /// The rows before this one are taken.
    std::size_t first = 0;

    [[nodiscard]] std::size_t untaken_bytes() const {
      return bytes - bytes * first / rows.row_count;
    }
  };

  struct Cursor {
    std::deque<Piece> pieces;
    std::size_t next_block = 0;
    std::size_t widest_block_bytes = 0;
  };

  [[nodiscard]] bool HasUnreadBlocks(std::size_t source) const {
    return cursors_[source].next_block < segments_[source]->block_count();
  }

  /// Reads toward each segment's share of a round. False once all have theirs.
  bool ReadMore() {
    std::vector<RowPlace> wanted;
    std::size_t held_bytes = 0;
    for (std::size_t source = 0; source < cursors_.size(); ++source) {
      Cursor& cursor = cursors_[source];
      const std::size_t share =
          std::max(round_bytes_ / cursors_.size(), cursor.widest_block_bytes / 2 + 1);
      std::size_t bytes = 0;
      for (const Piece& piece : cursor.pieces) {
        bytes += piece.untaken_bytes();
        held_bytes += piece.bytes;
      }
      while (bytes < share && HasUnreadBlocks(source)) {
        wanted.push_back({source, cursor.next_block++});
        bytes += cursor.widest_block_bytes > 0 ? cursor.widest_block_bytes : share;
      }
    }
    reservation_.Resize(held_bytes * kRoundMemoryFactor);
    std::vector<Piece> pieces(wanted.size());
    context_.task.ParallelFor(wanted.size(), [&](std::size_t index, std::size_t) {
      Piece& piece = pieces[index];
      piece.rows = ReadLiveRows(*segments_[wanted[index].segment], wanted[index], origins_);
      piece.key = ValuesOf(layout_, order_, piece.rows);
      piece.bytes =
          MeasureRows(piece.rows) + piece.rows.row_count * SortBytesPerRow(order_.size()) / 2;
    });
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      Cursor& cursor = cursors_[wanted[index].segment];
      cursor.widest_block_bytes = std::max(cursor.widest_block_bytes, pieces[index].bytes);
      if (pieces[index].rows.row_count > 0) {
        cursor.pieces.push_back(std::move(pieces[index]));
      }
    }
    return !wanted.empty();
  }

  /// One row that no unread row is below. Empty once all is read.
  [[nodiscard]] std::vector<Column> RoundLimit() const {
    std::vector<Column> limit;
    for (std::size_t source = 0; source < cursors_.size(); ++source) {
      if (HasUnreadBlocks(source)) {
        const Piece& last = cursors_[source].pieces.back();
        const std::size_t row = last.rows.row_count - 1;
        if (limit.empty() || RowComparison(last.key, limit)(row, 0) < 0) {
          limit = CopyKey(last.key, row);
        }
      }
    }
    return limit;
  }

  static std::vector<KeyedRows> TakeUpTo(Cursor& cursor, std::span<const Column> limit) {
    std::vector<KeyedRows> taken;
    while (!cursor.pieces.empty()) {
      Piece& piece = cursor.pieces.front();
      const std::size_t size = piece.rows.row_count;
      const std::size_t end =
          limit.empty() ? size : RowComparison(piece.key, limit).UpperBound(piece.first, size, 0);
      if (const std::size_t count = end - piece.first; count > 0) {
        taken.push_back({{count, SharedSlices(piece.rows.columns, piece.first, count)},
                         SharedSlices(piece.key, piece.first, count)});
      }
      piece.first = end;
      if (end < size) {
        break;
      }
      cursor.pieces.pop_front();
    }
    return taken;
  }

  std::span<const SegmentPtr> segments_;
  const TableLayout& layout_;
  std::span<const std::size_t> order_;
  Origins origins_;
  const WriteContext& context_;
  std::vector<Cursor> cursors_;
  std::size_t round_bytes_;
  MemoryReservation reservation_;
};

}  // namespace

void MergeSegments(std::span<const SegmentPtr> segments, std::span<const std::size_t> order,
                   Origins origins, const WriteContext& context, const RowSink& sink) {
  if (segments.size() > 1 && !order.empty()) {
    SegmentMerger(segments, order, origins, context).Run(sink);
    return;
  }
  for (std::size_t source = 0; source < segments.size(); ++source) {
    const StoredSegment& segment = *segments[source];
    ScanBlocks(
        segment, context,
        [&](std::size_t block) { return ReadLiveRows(segment, {source, block}, origins); }, sink);
  }
}

std::size_t BytesToMerge(const StoredSegment& segment) {
  if (segment.block_count() == 0) {
    return 0;
  }
  const Batch rows = segment.ReadRows(LargestBlockOf(*segment.state().file));
  return (MeasureRows(rows) + rows.row_count * SortBytesPerRow(1)) * kRoundMemoryFactor * 3 / 2;
}

std::size_t MergeFanIn(std::span<const SegmentPtr> segments, const WriteContext& context) {
  const std::size_t limit = context.WorkingBytes();
  std::size_t bytes = 0;
  for (std::size_t count = 0; count < segments.size(); ++count) {
    bytes += BytesToMerge(*segments[count]);
    if (bytes > limit && count >= 2) {
      return count;
    }
  }
  return segments.size();
}

}  // namespace orrery
