#include "engine/operators/window_frames.h"
#include "engine/execution/whole_batch.h"

#include <algorithm>
#include <numeric>
#include <type_traits>

namespace orrery {
namespace {

using Edge = WindowFrame::Edge;
using Unit = WindowFrame::Unit;

enum class FrameEnd { kStart, kEnd };

/// Finds one end of each row's frame.
class EdgeFinder {
 public:
  EdgeFinder(const WindowRows& rows, const WindowPiece& piece, const WindowFrame& frame,
             FrameEnd which)
      : rows_(rows),
        first_(piece.span.begin),
        unit_(frame.unit),
        edge_(which == FrameEnd::kStart ? frame.start : frame.end),
        past_(which == FrameEnd::kStart ? 0 : 1) {
    if (edge_ == Edge::kPreceding || edge_ == Edge::kFollowing) {
      offsets_ = piece.Evaluate(which == FrameEnd::kStart ? frame.start_offset : frame.end_offset);
    }
  }

  std::uint32_t At(std::uint32_t row, RowSpan partition) const {
    if (edge_ == Edge::kUnbounded) {
      return past_ == 0 ? partition.begin : partition.end;
    }
    if (edge_ == Edge::kCurrent) {
      return unit_ == Unit::kRows ? row + past_
                                  : rows_.peers.StartOf(rows_.peers.NumberOf(row) + past_);
    }
    return AtOffset(row, partition);
  }

 private:
  std::uint32_t AtOffset(std::uint32_t row, RowSpan partition) const {
    if (unit_ == Unit::kRows) {
      return std::clamp<Int128>(Int128{row} + Steps(row) + past_, partition.begin, partition.end);
    }
    const Runs& peers = rows_.peers;
    if (unit_ == Unit::kGroups) {
      return peers.StartOf(std::clamp<Int128>(Int128{peers.NumberOf(row)} + Steps(row) + past_,
                                              peers.NumberOf(partition.begin),
                                              peers.NumberOf(partition.end - 1) + 1));
    }
    const SortColumn& key = rows_.order.front();
    return FirstNot(partition.begin, partition.end, [&](std::size_t other) {
      return CompareValues(rows_.batch.columns[key.position], other, offsets_, row - first_,
                           key.order) < past_;
    });
  }

  Int128 Steps(std::uint32_t row) const {
    const Int128 count = offsets_.values<std::int64_t>()[row - first_];
    return edge_ == Edge::kPreceding ? -count : count;
  }

  const WindowRows& rows_;
  std::uint32_t first_;
  Unit unit_;
  Edge edge_;
  /// 1 for the frame's end, which lies past the row or the peers that the edge names.
  int past_;
  Column offsets_;
};

FrameParts PartsOf(RowSpan frame, std::uint32_t row, const Runs& peers,
                   WindowFrame::Exclusion exclusion) {
  using enum WindowFrame::Exclusion;
  if (exclusion == kNone) {
    return {frame};
  }
  const auto within = [&](std::uint32_t place) {
    return std::clamp(place, frame.begin, frame.end);
  };
  const RowSpan gap = exclusion == kCurrentRow ? RowSpan{row, row + 1} : peers.Around(row);
  return {RowSpan{frame.begin, within(gap.begin)},
          exclusion == kTies ? RowSpan{within(row), within(row + 1)} : RowSpan{},
          RowSpan{within(gap.end), frame.end}};
}

template <typename T>
bool Differ(const T& left, const T& right) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    if (left.data() == right.data()) {
      return left.size() != right.size();
    }
  }
  return left != right;
}

/// Flags the rows from `first` on whose value differs from the one before. Requires: `first > 0`.
void FlagChanges(const Column& column, std::size_t first, std::span<std::uint32_t> flags) {
  if (column.type().has_synonyms() || column.type().is_float()) {
    for (std::size_t row = first; std::uint32_t& flag : flags) {
      flag |= CompareValues(column, row - 1, column, row, {}) != 0 ? 1 : 0;
      ++row;
    }
    return;
  }
  VisitPhysical(column.type(), [&]<typename T>() {
    const T* values = column.values<T>().data();
    for (std::size_t row = first; std::uint32_t& flag : flags) {
      const bool is_null = column.IsNull(row);
      flag |=
          is_null != column.IsNull(row - 1) || (!is_null && Differ(values[row], values[row - 1]));
      ++row;
    }
  });
}

}  // namespace

Runs::Runs(const Batch& rows, std::span<const SortColumn> keys, const Runs* coarser,
           const TaskContext& context, Storage storage)
    : held_numbers_(context.memory, kWindowPurpose), held_starts_(context.memory, kWindowPurpose) {
  const Flagger flag = [&](std::size_t first, std::span<std::uint32_t> flags) {
    for (std::size_t place = 0; coarser != nullptr && place < flags.size(); ++place) {
      flags[place] = coarser->NumberOf(first + place) - coarser->NumberOf(first + place - 1);
    }
    for (const SortColumn& key : keys) {
      FlagChanges(rows.columns[key.position], first, flags);
    }
  };
  if (storage == Storage::kMemory) {
    FindInMemory(rows.row_count, flag, context);
  } else {
    FindOnDisk(rows.row_count, flag, context);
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
    for (std::size_t row = first; row < end; ++row) {
      if (held_numbers_[row] != 0) {
        held_starts_[++run] = row;
      }
      held_numbers_[row] = run;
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

std::vector<FrameParts> FramesOf(const WindowRows& rows, const WindowPiece& piece,
                                 const WindowFrame& frame) {
  const EdgeFinder start(rows, piece, frame, FrameEnd::kStart);
  const EdgeFinder end(rows, piece, frame, FrameEnd::kEnd);
  std::vector<FrameParts> frames(piece.span.size());
  for (std::uint32_t row = piece.span.begin; FrameParts& found : frames) {
    const RowSpan partition = rows.partitions.Around(row);
    const std::uint32_t begin = start.At(row, partition);
    found =
        PartsOf({begin, std::max(begin, end.At(row, partition))}, row, rows.peers, frame.exclusion);
    ++row;
  }
  return frames;
}

}  // namespace orrery
