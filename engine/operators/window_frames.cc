#include "engine/operators/window_frames.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "engine/execution/row_changes.h"
#include "engine/execution/whole_batch.h"
#include "proto/types/ordering.h"

namespace orrery {
namespace {

using Edge = WindowFrame::Edge;
using Unit = WindowFrame::Unit;

enum class FrameEnd { kStart, kEnd };

/// `FirstNot`, for an answer that is likely to be `guess` or a little more.
template <typename Predicate>
std::uint32_t FirstNotNear(RowSpan span, std::uint32_t guess, const Predicate& before) {
  if (guess < span.begin || guess > span.end || (guess > span.begin && !before(guess - 1))) {
    guess = span.begin;
  }
  std::size_t step = 1;
  while (step <= span.end - guess && before(guess + step - 1)) {
    guess += std::exchange(step, step * 2);
  }
  return FirstNot(guess, std::min<std::size_t>(guess + step - 1, span.end), before);
}

/// Finds one end of each row's frame.
class EdgeFinder {
 public:
  EdgeFinder(const WindowRows& rows, const WindowPiece& piece, const WindowFrame& frame,
             FrameEnd which)
      : rows_(rows),
        span_(piece.span),
        unit_(frame.unit),
        edge_(which == FrameEnd::kStart ? frame.start : frame.end),
        past_(which == FrameEnd::kStart ? 0 : 1) {
    if (edge_ == Edge::kPreceding || edge_ == Edge::kFollowing) {
      offsets_ = piece.Evaluate(which == FrameEnd::kStart ? frame.start_offset : frame.end_offset);
    }
  }

  [[nodiscard]] RowList Find() const {
    const Runs& peers = rows_.peers;
    const int past = past_;
    if (edge_ == Edge::kUnbounded) {
      return ForEachRow([=](auto, RowSpan all) { return past == 0 ? all.begin : all.end; });
    }
    if (edge_ == Edge::kCurrent) {
      return unit_ == Unit::kRows ? RowRange(span_.begin + past, span_.size())
                                  : ForEachRow([&](std::uint32_t row, RowSpan) {
                                      return peers.StartOf(peers.NumberOf(row) + past);
                                    });
    }
    if (unit_ == Unit::kRows) {
      return ForEachRow([&](std::uint32_t row, RowSpan partition) {
        return std::clamp<std::int64_t>(row + Steps(row) + past, partition.begin, partition.end);
      });
    }
    if (unit_ == Unit::kGroups) {
      return ForEachRow([&](std::uint32_t row, RowSpan partition) {
        return peers.StartOf(std::clamp<std::int64_t>(peers.NumberOf(row) + Steps(row) + past,
                                                      peers.NumberOf(partition.begin),
                                                      peers.NumberOf(partition.end - 1) + 1));
      });
    }
    const SortColumn& key = rows_.order.front();
    const Column& values = rows_.batch.columns[key.position];
    if (!WindowFrame::RangesByDistance(values.type())) {
      return Search([&](std::size_t other, std::uint32_t row) {
        return CompareValues(values, other, offsets_, row - span_.begin, key.order);
      });
    }
    return values.type().is_float() ? SearchByDistance<double>(values, key.order)
           : values.type().physical() == Physical::kInt64
               ? SearchByDistance<std::int64_t>(values, key.order)
               : SearchByDistance<Int128>(values, key.order);
  }

 private:
  /// `compare(other, row)` places a row against the edge of `row`'s frame, in the sorted order.
  template <typename Comparer>
  [[nodiscard]] RowList Search(const Comparer& compare) const {
    std::uint32_t last = 0;
    return ForEachRow([&](std::uint32_t row, RowSpan partition) {
      return last = FirstNotNear(partition, last,
                                 [&](std::size_t other) { return compare(other, row) < past_; });
    });
  }

  /// An edge may lie beyond the range of the key's type.
  template <typename T>
  [[nodiscard]] RowList SearchByDistance(const Column& column, SortOrder order) const {
    const std::span<const T> values = column.values<T>();
    const bool down = (edge_ == Edge::kPreceding) != order.descending;
    const int direction = order.descending ? -1 : 1;
    return Search([&](std::size_t other, std::uint32_t row) {
      if (column.IsNull(other) || column.IsNull(row)) {
        return CompareValues(column, other, column, row, order);
      }
      const T distance = offsets_.values<T>()[row - span_.begin];
      const T move = down ? -distance : distance;
      T edge{};
      if constexpr (std::is_floating_point_v<T>) {
        edge = values[row] + move;
        if (std::isnan(edge) && !std::isnan(values[row])) {
          // As in PostgreSQL, opposite infinities leave no number out of the frame.
          edge = std::numeric_limits<T>::infinity() * (past_ == 0 ? -direction : direction);
        }
      } else if (__builtin_add_overflow(values[row], move, &edge)) {
        return down ? direction : -direction;
      }
      return direction * Compare(values[other], edge);
    });
  }

  template <typename EdgeAt>
  [[nodiscard]] RowList ForEachRow(const EdgeAt& edge_at) const {
    RowList edges(span_.size());
    for (std::uint32_t row = span_.begin; std::uint32_t& edge : edges) {
      edge = edge_at(row, rows_.partitions.Around(row));
      ++row;
    }
    return edges;
  }

  [[nodiscard]] std::int64_t Steps(std::uint32_t row) const {
    constexpr std::int64_t kBeyondAllRows = std::int64_t{1} << 33;
    const std::int64_t count = std::clamp(offsets_.values<std::int64_t>()[row - span_.begin],
                                          -kBeyondAllRows, kBeyondAllRows);
    return edge_ == Edge::kPreceding ? -count : count;
  }

  const WindowRows& rows_;
  RowSpan span_;
  Unit unit_;
  Edge edge_;
  /// 1 for the frame's end, which lies past the row or the peers that the edge names.
  int past_;
  Column offsets_;
};

/// Cuts the one part into three.
void Exclude(WindowFrame::Exclusion exclusion, RowSpan rows, const Runs& peers, FrameParts& parts) {
  using enum WindowFrame::Exclusion;
  parts.resize(3, std::vector<RowSpan>(rows.size()));
  for (std::uint32_t at = 0, row = rows.begin; row < rows.end; ++at, ++row) {
    const RowSpan frame = parts[0][at];
    const auto within = [&](std::uint32_t place) {
      return std::clamp(place, frame.begin, frame.end);
    };
    const RowSpan gap = exclusion == kCurrentRow ? RowSpan{row, row + 1} : peers.Around(row);
    parts[0][at] = {frame.begin, within(gap.begin)};
    parts[1][at] = exclusion == kTies ? RowSpan{within(row), within(row + 1)} : RowSpan{};
    parts[2][at] = {within(gap.end), frame.end};
  }
}

}  // namespace

Runs::Runs(const Batch& rows, std::span<const SortColumn> keys, const Runs* coarser,
           const TaskContext& context, Storage storage)
    : Runs(
          rows.row_count,
          [&](std::size_t first, std::span<std::uint32_t> flags) {
            for (std::size_t place = 0; coarser != nullptr && place < flags.size(); ++place) {
              flags[place] =
                  coarser->NumberOf(first + place) - coarser->NumberOf(first + place - 1);
            }
            for (const SortColumn& key : keys) {
              FlagChanges(rows.columns[key.position], first, flags);
            }
          },
          context, storage) {}

Runs::Runs(std::size_t row_count, const Flagger& flag, const TaskContext& context, Storage storage)
    : held_numbers_(context.memory, kWindowPurpose), held_starts_(context.memory, kWindowPurpose) {
  if (storage == Storage::kMemory) {
    FindInMemory(row_count, flag, context);
  } else {
    FindOnDisk(row_count, flag, context);
  }
}

// Each row first holds a flag for the start of a run.
void Runs::FindInMemory(std::size_t row_count, const Flagger& flag, const TaskContext& context) {
  held_numbers_.GrowTo(row_count);
  std::vector<std::uint32_t> runs_before(PieceCount(row_count, kStretchRows) + 1);
  ForEachStretch(row_count, context, [&](std::size_t first, std::size_t end) {
    const std::size_t from = std::max<std::size_t>(first, 1);
    const std::span<std::uint32_t> flags = held_numbers_.span().subspan(from, end - from);
    flag(from, flags);
    runs_before[first / kStretchRows + 1] = std::ranges::count(flags, 1U);
  });
  std::partial_sum(runs_before.begin(), runs_before.end(), runs_before.begin());
  held_starts_.GrowTo(runs_before.back() + 2);
  held_starts_.span().back() = row_count;
  ForEachStretch(row_count, context, [&](std::size_t first, std::size_t end) {
    std::uint32_t run = runs_before[first / kStretchRows];
    // A store for every row is faster than a branch that cannot be foreseen.
    std::uint32_t unused = 0;
    std::uint32_t* const starts = held_starts_.data();
    std::uint32_t* const numbers = held_numbers_.data();
    for (std::size_t row = first; row < end; ++row) {
      run += numbers[row];
      *(numbers[row] != 0 ? starts + run : &unused) = row;
      numbers[row] = run;
    }
  });
  numbers_ = held_numbers_.span();
  starts_ = held_starts_.span();
}

void Runs::FindOnDisk(std::size_t row_count, const Flagger& flag, const TaskContext& context) {
  mapped_numbers_.emplace(*context.spill).Append(RowList{0});
  mapped_starts_.emplace(*context.spill).Append(RowList{0});
  std::uint32_t run = 0;
  for (std::size_t first = 1; first < row_count; first += kStretchRows) {
    context.cancellation.Check();
    RowList numbers(std::min(kStretchRows, row_count - first));
    flag(first, numbers);
    RowList starts;
    for (std::size_t place = 0; place < numbers.size(); ++place) {
      if (numbers[place] != 0) {
        starts.push_back(first + place);
      }
      numbers[place] = run += numbers[place];
    }
    mapped_numbers_->Append(numbers);
    mapped_starts_->Append(starts);
  }
  mapped_starts_->Append(RowRange(row_count, 1));
  numbers_ = mapped_numbers_->Map();
  starts_ = mapped_starts_->Map();
}

void Runs::Check() const {
  if (mapped_numbers_) {
    mapped_numbers_->Check();
    mapped_starts_->Check();
  }
}

Column WindowPiece::Evaluate(const ExpressionPtr& expression) const {
  return Evaluator(expression, layout).Evaluate(batch);
}

FrameParts FramesOf(const WindowRows& rows, const WindowPiece& piece, const WindowFrame& frame) {
  const RowList begins = EdgeFinder(rows, piece, frame, FrameEnd::kStart).Find();
  const RowList ends = EdgeFinder(rows, piece, frame, FrameEnd::kEnd).Find();
  FrameParts parts(1);
  parts[0].resize(begins.size());
  std::ranges::transform(
      begins, ends, parts[0].begin(),
      [](std::uint32_t begin, std::uint32_t end) { return RowSpan{begin, std::max(begin, end)}; });
  if (frame.exclusion != WindowFrame::Exclusion::kNone) {
    Exclude(frame.exclusion, piece.span, rows.peers, parts);
  }
  return parts;
}

}  // namespace orrery
