#include <algorithm>
#include <memory>

#include "engine/operators/group_table.h"
#include "engine/operators/window_frames.h"

// Neighbours with the same frame share one result. Frames that overlap much are put together from
// a tree of partial aggregates, so a running or moving aggregate takes n log n steps.

namespace orrery {
namespace {

constexpr std::uint32_t kFanOut = 4;
// Frames are read row by row if that reads each row no more often than this.
constexpr std::uint64_t kMaxDirectReads = 8;
constexpr std::uint64_t kDirectRowsAtOnce = 1 << 18;

class FrameAggregator {
 public:
  FrameAggregator(const WindowRows& rows, const Aggregate& aggregate)
      : rows_(rows), feed_(aggregate, rows.layout) {}

  bool has_tree() const { return !levels_.empty(); }

  /// Group `g` of level `k` holds the `kFanOut^k` rows from `g * kFanOut^k` on.
  void BuildTree() {
    for (std::size_t below = 0, count = rows_.batch.row_count; count > 0;
         below = count, count /= kFanOut) {
      std::unique_ptr<Accumulator> level = NewAccumulator(count);
      const std::size_t inputs = below == 0 ? count : count * kFanOut;
      for (std::size_t first = 0; first < inputs; first += kBatchRows) {
        rows_.context.cancellation.Check();
        const RowList from = RowRange(first, std::min(kBatchRows, inputs - first));
        if (below == 0) {
          feed_.Update(*level, from, rows_.batch.Slice(first, from.size()));
        } else {
          RowList to(from.size());
          std::ranges::transform(from, to.begin(), [](auto group) { return group / kFanOut; });
          level->Merge(*levels_.back(), from, to);
        }
      }
      levels_.push_back(std::move(level));
    }
  }

  Column Compute(std::span<const RowSpan> frames) const {
    const std::unique_ptr<Accumulator> result = NewAccumulator(frames.size());
    if (has_tree()) {
      AddFromTree({frames.begin(), frames.end()}, *result);
    } else {
      AddRows(frames, *result);
    }
    return result->Finish(RowRange(0, frames.size()));
  }

 private:
  std::unique_ptr<Accumulator> NewAccumulator(std::size_t group_count) const {
    std::unique_ptr<Accumulator> made = MakeAccumulator(feed_.aggregate(), rows_.context.memory);
    made->GrowTo(group_count);
    return made;
  }

  void AddRows(std::span<const RowSpan> frames, Accumulator& result) const {
    RowList rows;
    RowList groups;
    const auto flush = [&] {
      rows_.context.cancellation.Check();
      feed_.Update(result, groups, rows_.batch.Take(rows));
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

  // Each level takes the ends of a frame that do not fill a group of the next.
  void AddFromTree(std::vector<RowSpan> frames, Accumulator& result) const {
    RowList from;
    RowList to;
    for (const std::unique_ptr<Accumulator>& level : levels_) {
      for (std::uint32_t group = 0; group < frames.size(); ++group) {
        auto& [begin, end] = frames[group];
        while (begin < end && begin % kFanOut != 0) {
          from.push_back(begin++);
        }
        while (begin < end && end % kFanOut != 0) {
          from.push_back(--end);
        }
        to.resize(from.size(), group);
        begin /= kFanOut;
        end /= kFanOut;
      }
      result.Merge(*level, from, to);
      from.clear();
      to.clear();
    }
  }

  const WindowRows& rows_;
  AggregateFeed feed_;
  std::vector<std::unique_ptr<Accumulator>> levels_;
};

}  // namespace

Column AggregateFrames(const WindowRows& rows, const Aggregate& aggregate,
                       std::span<const RowSpan> frames) {
  std::vector<RowSpan> distinct;
  RowList frame_of_row(frames.size());
  std::uint64_t rows_to_read = 0;
  for (std::size_t row = 0; row < frames.size(); ++row) {
    if (distinct.empty() || distinct.back() != frames[row]) {
      distinct.push_back(frames[row]);
      rows_to_read += frames[row].size();
    }
    frame_of_row[row] = distinct.size() - 1;
  }

  FrameAggregator aggregator(rows, aggregate);
  if (rows_to_read > frames.size() * kMaxDirectReads && !KeepsItsRows(aggregate)) {
    aggregator.BuildTree();
  }
  Column results(aggregate.type);
  MemoryReservation reservation(rows.context.memory, "A window function");
  for (std::size_t begin = 0, end = 0; begin < distinct.size(); begin = end) {
    rows.context.cancellation.Check();
    for (std::uint64_t read = 0;
         end < distinct.size() && end - begin < kBatchRows && read < kDirectRowsAtOnce; ++end) {
      read += aggregator.has_tree() ? 0 : distinct[end].size();
    }
    results.AppendColumn(aggregator.Compute(std::span(distinct).subspan(begin, end - begin)));
    reservation.Resize(results.ByteSize());
  }
  return results.Take(frame_of_row);
}

}  // namespace orrery
