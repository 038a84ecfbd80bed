#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>

#include "engine/logical/column_set.h"
#include "engine/operators/group_table.h"
#include "engine/operators/sorting_accumulator.h"
#include "engine/operators/window_frames.h"
#include "runtime/mutex.h"

namespace orrery {
namespace {

// Neighbours with the same frame share one result, and a frame that only adds rows to its neighbour
// starts from that one's state. A frame that slides is cut in two, of which one part grows forwards
// and the other backwards. Long spans that remain are put together from a tree of partial
// aggregates.

constexpr std::uint32_t kFanOut = 4;
// Frames are read row by row if that reads each row no more often than this.
constexpr std::uint64_t kMaxDirectReads = 8;
// The tree starts with groups of this many rows, so that it is small even if they are on disk.
constexpr std::uint32_t kLeafRows = 64;
// For the aggregates that keep their rows.
constexpr std::uint64_t kDirectRowsAtOnce = 1 << 18;

std::unique_ptr<Accumulator> NewAccumulator(const Aggregate& aggregate, std::size_t group_count,
                                            const TaskContext& context) {
  std::unique_ptr<Accumulator> made = MakeAccumulator(aggregate, context.memory);
  made->GrowTo(group_count);
  return made;
}

/// Leaves the tails of the frames, and returns their heads, or nothing if all are empty. As many
/// neighbours as possible are cut at the same row.
std::vector<RowSpan> CutOffHeads(std::span<RowSpan> frames) {
  std::vector<RowSpan> heads;
  std::uint32_t cut = std::numeric_limits<std::uint32_t>::max();
  for (std::size_t at = 0; at < frames.size(); ++at) {
    RowSpan& frame = frames[at];
    if (cut < frame.begin || cut > frame.end) {
      const std::uint32_t next = at + 1 < frames.size() ? frames[at + 1].begin : frame.begin;
      cut = next > frame.begin && next < frame.end ? frame.end : frame.begin;
    }
    if (cut > frame.begin) {
      heads.resize(frames.size());
      heads[at] = {std::exchange(frame.begin, cut), cut};
    }
  }
  return heads;
}

/// Drops each frame that equals the one before, and returns the place of each that there was.
RowList DropRepeats(FrameParts& parts) {
  RowList places(parts.front().size());
  for (const std::vector<RowSpan>& spans : parts) {
    for (std::size_t at = 1; at < spans.size(); ++at) {
      places[at] |= spans[at] != spans[at - 1] ? 1 : 0;
    }
  }
  std::partial_sum(places.begin(), places.end(), places.begin());
  for (std::vector<RowSpan>& spans : parts) {
    if (places.back() + 1 < spans.size()) {
      for (std::size_t at = 1; at < spans.size(); ++at) {
        spans[places[at]] = spans[at];
      }
      spans.resize(places.back() + 1);
    }
  }
  return places;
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
      : rows_(rows), inputs_(rows, call.function), feed_(call.function, inputs_.layout) {}

  Column Compute(FrameParts parts) {
    if (KeepsItsRows(feed_.aggregate())) {
      return ComputeFewAtOnce(parts);
    }
    const RowList groups = RowRange(0, parts.front().size());
    std::unique_ptr<Accumulator> result;
    const auto add = [&](std::unique_ptr<Accumulator> more) {
      if (result) {
        result->Merge(*more, groups, groups);
      } else {
        result = std::move(more);
      }
    };
    for (std::vector<RowSpan>& tails : parts) {
      if (std::vector<RowSpan> heads = CutOffHeads(tails); !heads.empty()) {
        add(Gather<Growth::kBackwards>(std::move(heads)));
      }
      add(Gather<Growth::kForwards>(std::move(tails)));
    }
    return result->Finish(groups);
  }

 private:
  enum class Growth : std::uint8_t { kForwards, kBackwards };

  template <Growth kGrowth>
  std::unique_ptr<Accumulator> Gather(std::vector<RowSpan> frames) {
    constexpr bool kForwards = kGrowth == Growth::kForwards;
    RowList growing(frames.size());
    std::size_t growing_count = 0;
    std::uint64_t rows_to_read = 0;
    RowSpan smaller;
    for (std::size_t step = 0; step < frames.size(); ++step) {
      const std::uint32_t group = kForwards ? step : frames.size() - 1 - step;
      const RowSpan frame = frames[group];
      const bool shares_edge = kForwards ? frame.begin == smaller.begin : frame.end == smaller.end;
      if (shares_edge && smaller.size() > 0 && frame.size() >= smaller.size()) {
        growing[growing_count++] = group;
        frames[group] =
            kForwards ? RowSpan{smaller.end, frame.end} : RowSpan{frame.begin, smaller.begin};
      }
      rows_to_read += frames[group].size();
      smaller = frame;
    }
    growing.resize(growing_count);
    std::unique_ptr<Accumulator> result = New(frames.size());
    if (rows_to_read > kBatchRows * kMaxDirectReads) {
      AddFromTree(frames, *result);
    } else {
      AddRows(frames, *result);
    }
    RowList neighbours = growing;
    for (std::uint32_t& group : neighbours) {
      group = kForwards ? group - 1 : group + 1;
    }
    result->Merge(*result, neighbours, growing);
    return result;
  }

  std::unique_ptr<Accumulator> New(std::size_t group_count) const {
    return NewAccumulator(feed_.aggregate(), group_count, rows_.context);
  }

  Column ComputeFewAtOnce(const FrameParts& parts) const {
    Column results(feed_.aggregate().type);
    MemoryReservation reservation(rows_.context.memory, kWindowPurpose);
    const std::size_t count = parts.front().size();
    for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
      for (std::uint64_t read = 0; end < count && read < kDirectRowsAtOnce; ++end) {
        for (const std::vector<RowSpan>& spans : parts) {
          read += spans[end].size();
        }
      }
      const std::unique_ptr<Accumulator> result = New(end - begin);
      for (const std::vector<RowSpan>& spans : parts) {
        AddRows(std::span(spans).subspan(begin, end - begin), *result);
      }
      results.AppendColumn(result->Finish(RowRange(0, end - begin)));
      reservation.Resize(results.ByteSize());
    }
    return results;
  }

  void AddRows(std::span<const RowSpan> frames, Accumulator& result) const {
    std::array<std::uint32_t, kBatchRows> rows;    // NOLINT(*-member-init)
    std::array<std::uint32_t, kBatchRows> groups;  // NOLINT(*-member-init)
    const auto flush = [&](std::size_t count) {
      rows_.context.cancellation.Check();
      feed_.Update(result, std::span(groups).first(count),
                   inputs_.batch.Take(std::span(rows).first(count)));
    };
    std::size_t count = 0;
    for (std::uint32_t group = 0; group < frames.size(); ++group) {
      for (auto [row, end] = frames[group]; row < end; ++row) {
        rows[count] = row;
        groups[count] = group;
        if (++count == kBatchRows) {
          flush(std::exchange(count, 0));
        }
      }
    }
    if (count > 0) {
      flush(count);
    }
  }

  /// Group `g` of level `k` holds the `kFanOut^k` leaves from `g * kFanOut^k` on.
  const std::vector<std::unique_ptr<Accumulator>>& Tree() {
    const MutexLock lock(mutex_);
    if (!levels_.empty()) {
      return levels_;
    }
    std::vector<std::unique_ptr<Accumulator>> levels;
    for (std::size_t count = rows_.batch.row_count / kLeafRows; count > 0; count /= kFanOut) {
      std::unique_ptr<Accumulator> level = New(count);
      const std::size_t inputs = count * (levels.empty() ? kLeafRows : kFanOut);
      for (std::size_t first = 0; first < inputs; first += kBatchRows) {
        rows_.context.cancellation.Check();
        const RowList from = RowRange(first, std::min(kBatchRows, inputs - first));
        RowList to(from.size());
        std::ranges::transform(from, to.begin(), [&](std::uint32_t input) {
          return levels.empty() ? input / kLeafRows : input / kFanOut;
        });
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
      const auto first = static_cast<std::uint32_t>(PieceCount(frame.begin, kLeafRows));
      const RowSpan leaves{first, std::max(first, frame.end / kLeafRows)};
      heads.push_back({frame.begin, std::min(frame.end, leaves.begin * kLeafRows)});
      tails.push_back({std::min(frame.end, leaves.end * kLeafRows), frame.end});
      frame = leaves;
    }
    AddRows(heads, result);
    AddRows(tails, result);
  }

  // Each level takes the ends of a frame that do not fill a group of the next.
  void AddFromTree(std::vector<RowSpan> frames, Accumulator& result) {
    AddRaggedEnds(frames, result);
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
    FrameParts frames = FramesOf(rows, piece, call.frame);
    const RowList places =
        call.frame.unit == WindowFrame::Unit::kRows ? RowList() : DropRepeats(frames);
    const Column results = aggregator->Compute(std::move(frames));
    return results.size() == piece.span.size() ? results : results.Take(places);
  };
}

}  // namespace orrery
