#include <algorithm>
#include <memory>
#include <utility>

#include "engine/logical/column_set.h"
#include "engine/operators/group_table.h"
#include "engine/operators/sorting_accumulator.h"
#include "engine/operators/window_frames.h"
#include "runtime/mutex.h"

namespace orrery {
namespace {

// Neighbours with the same frame share one result, and a frame that only adds rows to the one
// before starts from that one's state. Other frames that overlap much are put together from a tree
// of partial aggregates, so no frame costs more than the logarithm of its length.

constexpr std::uint32_t kFanOut = 4;
// Frames are read row by row if that reads each row no more often than this.
constexpr std::uint64_t kMaxDirectReads = 8;
// If the rows are on disk, the tree starts with groups of this many, so that it fits in memory.
constexpr std::uint32_t kLeafRowsOnDisk = 64;
// For the aggregates that keep their rows.
constexpr std::uint64_t kDirectRowsAtOnce = 1 << 18;

std::unique_ptr<Accumulator> NewAccumulator(const Aggregate& aggregate, std::size_t group_count,
                                            const TaskContext& context) {
  std::unique_ptr<Accumulator> made = MakeAccumulator(aggregate, context.memory);
  made->GrowTo(group_count);
  return made;
}

std::vector<RowSpan> PartOfEach(std::span<const FrameParts> frames, std::size_t part) {
  std::vector<RowSpan> spans(frames.size());
  std::ranges::transform(frames, spans.begin(),
                         [&](const FrameParts& parts) { return parts[part]; });
  return spans;
}

/// Only the columns that an aggregate reads, since its rows get copied.
struct AggregateInputs {
  AggregateInputs(const WindowRows& rows, const Aggregate& aggregate)
      : batch{rows.batch.row_count} {
    ColumnSet read;
    read.AddReadBy(aggregate.arguments);
    read.AddReadBy(aggregate.filter);
    layout = read.Among(rows.layout);
    for (std::size_t place = 0; batch.row_count > 0 && place < layout.size(); ++place) {
      batch.columns.push_back(rows.batch.columns[PositionOf(rows.layout, layout[place])]);
    }
  }

  Layout layout;
  Batch batch;
};

/// Thread safety: safe.
class FrameAggregator {
 public:
  FrameAggregator(const WindowRows& rows, const WindowCall& call)
      : rows_(rows),
        inputs_(rows, call.function),
        feed_(call.function, inputs_.layout),
        part_count_(call.frame.exclusion == WindowFrame::Exclusion::kNone ? 1
                                                                          : FrameParts().size()),
        leaf_rows_(rows.storage == Storage::kDisk ? kLeafRowsOnDisk : 1) {}

  Column Compute(std::span<const FrameParts> frames) {
    if (KeepsItsRows(feed_.aggregate())) {
      return ComputeFewAtOnce(frames);
    }
    const RowList groups = RowRange(0, frames.size());
    const std::unique_ptr<Accumulator> result = Gather(PartOfEach(frames, 0));
    for (std::size_t part = 1; part < part_count_; ++part) {
      result->Merge(*Gather(PartOfEach(frames, part)), groups, groups);
    }
    return result->Finish(groups);
  }

 private:
  std::unique_ptr<Accumulator> Gather(std::vector<RowSpan> frames) {
    RowList growing;
    std::uint64_t rows_to_read = 0;
    RowSpan previous;
    for (std::uint32_t group = 0; group < frames.size(); ++group) {
      const RowSpan frame = frames[group];
      if (group > 0 && frame.begin == previous.begin && frame.end >= previous.end) {
        growing.push_back(group);
        frames[group].begin = previous.end;
      }
      rows_to_read += frames[group].size();
      previous = frame;
    }
    std::unique_ptr<Accumulator> result = New(frames.size());
    if (rows_to_read > kBatchRows * kMaxDirectReads) {
      AddFromTree(frames, *result);
    } else {
      AddRows(frames, *result);
    }
    RowList earlier = growing;
    std::ranges::for_each(earlier, [](std::uint32_t& group) { --group; });
    result->Merge(*result, earlier, growing);
    return result;
  }

  std::unique_ptr<Accumulator> New(std::size_t group_count) const {
    return NewAccumulator(feed_.aggregate(), group_count, rows_.context);
  }

  Column ComputeFewAtOnce(std::span<const FrameParts> frames) const {
    Column results(feed_.aggregate().type);
    MemoryReservation reservation(rows_.context.memory, kWindowPurpose);
    for (std::size_t begin = 0, end = 0; begin < frames.size(); begin = end) {
      for (std::uint64_t read = 0; end < frames.size() && read < kDirectRowsAtOnce; ++end) {
        for (const RowSpan part : frames[end]) {
          read += part.size();
        }
      }
      const std::unique_ptr<Accumulator> result = New(end - begin);
      for (std::size_t part = 0; part < part_count_; ++part) {
        AddRows(PartOfEach(frames.subspan(begin, end - begin), part), *result);
      }
      results.AppendColumn(result->Finish(RowRange(0, end - begin)));
      reservation.Resize(results.ByteSize());
    }
    return results;
  }

  void AddRows(std::span<const RowSpan> frames, Accumulator& result) const {
    RowList rows;
    RowList groups;
    const auto flush = [&] {
      rows_.context.cancellation.Check();
      feed_.Update(result, groups, inputs_.batch.Take(rows));
      rows.clear();
      groups.clear();
    };
    for (std::uint32_t group = 0; group < frames.size(); ++group) {
      for (std::uint32_t row = frames[group].begin; row < frames[group].end; ++row) {
        rows.push_back(row);
        groups.push_back(group);
        if (rows.size() == kBatchRows) {
          flush();
        }
      }
    }
    if (!rows.empty()) {
      flush();
    }
  }

  /// Group `g` of level `k` holds the `kFanOut^k` leaves from `g * kFanOut^k` on.
  const std::vector<std::unique_ptr<Accumulator>>& Tree() {
    const MutexLock lock(mutex_);
    if (!levels_.empty()) {
      return levels_;
    }
    std::vector<std::unique_ptr<Accumulator>> levels;
    for (std::size_t count = rows_.batch.row_count / leaf_rows_; count > 0; count /= kFanOut) {
      std::unique_ptr<Accumulator> level = New(count);
      const std::size_t inputs = count * (levels.empty() ? leaf_rows_ : kFanOut);
      for (std::size_t first = 0; first < inputs; first += kBatchRows) {
        rows_.context.cancellation.Check();
        const RowList from = RowRange(first, std::min(kBatchRows, inputs - first));
        RowList to(from.size());
        std::ranges::transform(from, to.begin(),
                               [width = inputs / count](auto input) { return input / width; });
        if (levels.empty()) {
          feed_.Update(*level, to, inputs_.batch.Slice(first, from.size()));
        } else {
          level->Merge(*levels.back(), from, to);
        }
      }
      levels.push_back(std::move(level));
    }
    return levels_ = std::move(levels);
  }

  /// Leaves the frames as spans of whole leaves.
  void AddRaggedEnds(std::span<RowSpan> frames, Accumulator& result) const {
    std::vector<RowSpan> heads;
    std::vector<RowSpan> tails;
    for (RowSpan& frame : frames) {
      const auto first = static_cast<std::uint32_t>(PieceCount(frame.begin, leaf_rows_));
      const RowSpan leaves{first, std::max(first, frame.end / leaf_rows_)};
      heads.push_back({frame.begin, std::min(frame.end, leaves.begin * leaf_rows_)});
      tails.push_back({std::min(frame.end, leaves.end * leaf_rows_), frame.end});
      frame = leaves;
    }
    AddRows(heads, result);
    AddRows(tails, result);
  }

  // Each level takes the ends of a frame that do not fill a group of the next.
  void AddFromTree(std::vector<RowSpan> frames, Accumulator& result) {
    if (leaf_rows_ > 1) {
      AddRaggedEnds(frames, result);
    }
    RowList open = RowRange(0, frames.size());
    RowList from;
    RowList to;
    for (const std::unique_ptr<Accumulator>& level : Tree()) {
      for (const std::uint32_t group : open) {
        auto& [begin, end] = frames[group];
        while (begin < end && begin % kFanOut != 0) {
          from.push_back(begin++);
          to.push_back(group);
        }
        while (begin < end && end % kFanOut != 0) {
          from.push_back(--end);
          to.push_back(group);
        }
        begin /= kFanOut;
        end /= kFanOut;
      }
      result.Merge(*level, from, to);
      from.clear();
      to.clear();
      std::erase_if(open, [&](std::uint32_t group) { return frames[group].size() == 0; });
    }
  }

  const WindowRows& rows_;
  AggregateInputs inputs_;
  AggregateFeed feed_;
  std::size_t part_count_;
  std::uint32_t leaf_rows_;
  Mutex mutex_;
  /// Built when a piece first needs it. Guarded by `mutex_` until then.
  std::vector<std::unique_ptr<Accumulator>> levels_;
};

bool IsWholePartition(const WindowRows& rows, const WindowFrame& frame) {
  const auto reaches_edge = [&](WindowFrame::Edge edge) {
    return edge == WindowFrame::Edge::kUnbounded ||
           (edge == WindowFrame::Edge::kCurrent && frame.unit != WindowFrame::Unit::kRows &&
            rows.order.empty());
  };
  return reaches_edge(frame.start) && reaches_edge(frame.end) &&
         frame.exclusion == WindowFrame::Exclusion::kNone;
}

PieceFunction AggregatePartitions(const WindowRows& rows, const Aggregate& aggregate) {
  const AggregateInputs inputs(rows, aggregate);
  const AggregateFeed feed(aggregate, inputs.layout);
  const auto states = rows.storage == Storage::kDisk && aggregate.collects_rows()
                          ? MakeSortingAccumulator(aggregate, rows.context)
                          : MakeAccumulator(aggregate, rows.context.memory);
  states->GrowTo(rows.partitions.size());
  for (std::uint32_t first = 0; first < rows.batch.row_count; first += kBatchRows) {
    rows.context.cancellation.Check();
    const Batch piece = Piece(inputs.batch, first / kBatchRows);
    const auto end = static_cast<std::uint32_t>(first + piece.row_count);
    feed.Update(*states, rows.partitions.NumbersOf({first, end}), piece);
  }
  return [&rows,
          results = states->Finish(RowRange(0, rows.partitions.size()))](const WindowPiece& piece) {
    return results.Take(rows.partitions.NumbersOf(piece.span));
  };
}

}  // namespace

PieceFunction PrepareAggregate(const WindowRows& rows, const WindowCall& call) {
  if (IsWholePartition(rows, call.frame)) {
    return AggregatePartitions(rows, call.function);
  }
  return [&, aggregator = std::make_shared<FrameAggregator>(rows, call)](const WindowPiece& piece) {
    std::vector<FrameParts> frames = FramesOf(rows, piece, call.frame);
    RowList frame_of_row(frames.size());
    std::uint32_t last = 0;
    for (std::size_t row = 1; row < frames.size(); ++row) {
      last += frames[row] != frames[last] ? 1 : 0;
      frames[last] = frames[row];
      frame_of_row[row] = last;
    }
    Column results = aggregator->Compute(std::span(frames).first(last + 1));
    return results.size() == frames.size() ? results : results.Take(frame_of_row);
  };
}

}  // namespace orrery
