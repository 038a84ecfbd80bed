#include "engine/operators/window_frames.h"

#include <algorithm>

namespace orrery {
namespace {

using Edge = WindowFrame::Edge;
using Unit = WindowFrame::Unit;

enum class FrameEnd { kStart, kEnd };

/// Finds one end of each row's frame.
class EdgeFinder {
 public:
  EdgeFinder(const WindowRows& rows, const WindowFrame& frame, FrameEnd which)
      : rows_(rows),
        unit_(frame.unit),
        edge_(which == FrameEnd::kStart ? frame.start : frame.end),
        past_(which == FrameEnd::kStart ? 0 : 1) {
    if (edge_ == Edge::kPreceding || edge_ == Edge::kFollowing) {
      offsets_ = rows.Evaluate(which == FrameEnd::kStart ? frame.start_offset : frame.end_offset);
    }
  }

  std::uint32_t At(std::uint32_t row) const {
    const RowSpan partition = rows_.partitions.Around(row);
    if (edge_ == Edge::kUnbounded) {
      return past_ == 0 ? partition.begin : partition.end;
    }
    if (unit_ == Unit::kRows) {
      return std::clamp<Int128>(Int128{row} + Steps(row) + past_, partition.begin, partition.end);
    }
    const Runs& peers = rows_.peers;
    if (unit_ == Unit::kGroups || edge_ == Edge::kCurrent) {
      return peers.StartOf(std::clamp<Int128>(Int128{peers.NumberOf(row)} + Steps(row) + past_,
                                              peers.NumberOf(partition.begin),
                                              peers.NumberOf(partition.end - 1) + 1));
    }
    const SortColumn& key = rows_.order.front();
    return FirstNot(partition.begin, partition.end, [&](std::size_t other) {
      return CompareValues(rows_.batch.columns[key.position], other, offsets_, row, key.order) <
             past_;
    });
  }

 private:
  Int128 Steps(std::uint32_t row) const {
    if (edge_ == Edge::kCurrent) {
      return 0;
    }
    const Int128 count = offsets_.values<std::int64_t>()[row];
    return edge_ == Edge::kPreceding ? -count : count;
  }

  const WindowRows& rows_;
  Unit unit_;
  Edge edge_;
  /// 1 for the frame's end, which lies past the row or the peers that the edge names.
  int past_;
  Column offsets_;
};

}  // namespace

Runs::Runs(const Batch& rows, std::span<const SortColumn> keys, const Cancellation& cancellation)
    : numbers_(rows.row_count) {
  for (std::uint32_t row = 0; row < rows.row_count; ++row) {
    if (row % kBatchRows == 0) {
      cancellation.Check();
    }
    if (row == 0 || CompareRows(rows, row - 1, rows, row, keys) != 0) {
      starts_.push_back(row);
    }
    numbers_[row] = starts_.size() - 1;
  }
  starts_.push_back(rows.row_count);
}

Column WindowRows::Evaluate(const ExpressionPtr& expression) const {
  if (expression->kind == ExpressionKind::kColumn) {
    return batch.columns[PositionOf(layout, expression->column)];
  }
  const Evaluator evaluator(expression, layout);
  Column values(expression->type);
  values.Reserve(batch.row_count);
  for (std::size_t piece = 0; piece < PieceCount(batch.row_count, kBatchRows); ++piece) {
    context.cancellation.Check();
    values.AppendColumn(evaluator.Evaluate(Piece(batch, piece)));
  }
  return values;
}

std::vector<RowSpan> FramesOf(const WindowRows& rows, const WindowFrame& frame) {
  const EdgeFinder start(rows, frame, FrameEnd::kStart);
  const EdgeFinder end(rows, frame, FrameEnd::kEnd);
  std::vector<RowSpan> frames(rows.batch.row_count);
  for (std::uint32_t row = 0; row < frames.size(); ++row) {
    if (row % kBatchRows == 0) {
      rows.context.cancellation.Check();
    }
    const std::uint32_t begin = start.At(row);
    frames[row] = {begin, std::max(begin, end.At(row))};
  }
  return frames;
}

}  // namespace orrery
