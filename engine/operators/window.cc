#include "engine/operators/window.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "engine/operators/group_table.h"
#include "engine/operators/sort.h"
#include "engine/operators/transforms.h"
#include "engine/operators/window_frames.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

// Runs, frames and row lists; and for each call, its arguments and result.
constexpr std::size_t kWorkingBytesPerRow = 48;
constexpr std::size_t kCallBytesPerRow = 24;

template <typename T, typename Function>
Column ForEachRow(const WindowRows& rows, Type type, const Function& value_at) {
  Column column = Column::Uninitialized(type, rows.batch.row_count);
  const std::span<T> values = column.mutable_values<T>();
  for (std::uint32_t row = 0; row < values.size(); ++row) {
    values[row] = value_at(row, rows.partitions.Around(row));
  }
  return column;
}

Column RowNumber(const WindowRows& rows, const WindowCall& call) {
  return ForEachRow<std::int64_t>(rows, call.function.type, [](auto row, RowSpan partition) {
    return row - partition.begin + 1;
  });
}

Column Rank(const WindowRows& rows, const WindowCall& call) {
  return ForEachRow<std::int64_t>(rows, call.function.type, [&](auto row, RowSpan partition) {
    return rows.peers.Around(row).begin - partition.begin + 1;
  });
}

Column DenseRank(const WindowRows& rows, const WindowCall& call) {
  return ForEachRow<std::int64_t>(rows, call.function.type, [&](auto row, RowSpan partition) {
    return rows.peers.NumberOf(row) - rows.peers.NumberOf(partition.begin) + 1;
  });
}

Column PercentRank(const WindowRows& rows, const WindowCall& call) {
  return ForEachRow<double>(rows, call.function.type, [&](auto row, RowSpan partition) {
    return (rows.peers.Around(row).begin - partition.begin) / std::max(partition.size() - 1.0, 1.0);
  });
}

Column CumulativeDistribution(const WindowRows& rows, const WindowCall& call) {
  return ForEachRow<double>(rows, call.function.type, [&](auto row, RowSpan partition) {
    return static_cast<double>(rows.peers.Around(row).end - partition.begin) / partition.size();
  });
}

std::int64_t PositiveAt(const Column& counts, std::size_t row, const WindowCall& call) {
  const std::int64_t count = counts.values<std::int64_t>()[row];
  if (count <= 0) {
    Fail(ErrorCode::kBadValue, "The argument of {} must be greater than zero, but is {}.",
         call.function.name, count);
  }
  return count;
}

// The first buckets are one row larger than the rest.
Column Ntile(const WindowRows& rows, const WindowCall& call) {
  const Column counts = rows.Evaluate(call.function.arguments[0]);
  Column tiles = ForEachRow<std::int64_t>(
      rows, call.function.type, [&](auto row, RowSpan partition) -> std::int64_t {
        if (counts.IsNull(row)) {
          return 0;
        }
        const std::int64_t count = PositiveAt(counts, row, call);
        const std::int64_t size = partition.size() / count;
        const std::int64_t larger = partition.size() % count;
        const std::int64_t position = row - partition.begin;
        return 1 + (position < larger * (size + 1) ? position / (size + 1)
                                                   : (position - larger) / size);
      });
  tiles.AddNullsOf(counts);
  return tiles;
}

Column LagOrLead(const WindowRows& rows, const WindowCall& call) {
  const std::vector<ExpressionPtr>& arguments = call.function.arguments;
  const std::size_t row_count = rows.batch.row_count;
  Column values = rows.Evaluate(arguments[0]);
  const Column offsets = arguments.size() > 1 ? rows.Evaluate(arguments[1])
                                              : Column::Repeat(Value::BigInt(1), row_count);
  const bool has_default = arguments.size() > 2;
  if (has_default) {
    values.AppendColumn(rows.Evaluate(arguments[2]));
  }
  const Int128 direction = call.function.name == "lag" ? -1 : 1;
  RowList sources(row_count, Column::kNoRow);
  for (std::uint32_t row = 0; row < row_count; ++row) {
    if (offsets.IsNull(row)) {
      continue;
    }
    const RowSpan partition = rows.partitions.Around(row);
    const Int128 source = row + direction * offsets.values<std::int64_t>()[row];
    if (source >= partition.begin && source < partition.end) {
      sources[row] = source;
    } else if (has_default) {
      sources[row] = row_count + row;
    }
  }
  return values.Take(sources);
}

Column ValueInFrame(const WindowRows& rows, const WindowCall& call) {
  const std::vector<ExpressionPtr>& arguments = call.function.arguments;
  const std::vector<RowSpan> frames = FramesOf(rows, call.frame);
  const Column places = arguments.size() > 1 ? rows.Evaluate(arguments[1])
                                             : Column::Repeat(Value::BigInt(1), frames.size());
  const bool from_end = call.function.name == "last_value";
  RowList sources(frames.size(), Column::kNoRow);
  for (std::size_t row = 0; row < frames.size(); ++row) {
    if (places.IsNull(row)) {
      continue;
    }
    const std::int64_t place = PositiveAt(places, row, call);
    if (place <= frames[row].size()) {
      sources[row] = from_end ? frames[row].end - place : frames[row].begin + place - 1;
    }
  }
  return rows.Evaluate(arguments[0]).Take(sources);
}

struct WindowFunction {
  std::string_view name;
  Column (*compute)(const WindowRows&, const WindowCall&);
};

constexpr std::array<WindowFunction, 11> kWindowFunctions{{
    {"row_number", RowNumber},
    {"rank", Rank},
    {"dense_rank", DenseRank},
    {"percent_rank", PercentRank},
    {"cume_dist", CumulativeDistribution},
    {"ntile", Ntile},
    {"lag", LagOrLead},
    {"lead", LagOrLead},
    {"first_value", ValueInFrame},
    {"last_value", ValueInFrame},
    {"nth_value", ValueInFrame},
}};

Column ComputeCall(const WindowRows& rows, const WindowCall& call) {
  const auto* function = std::ranges::find(kWindowFunctions, call.function.name, &WindowFunction::name);
  return function != kWindowFunctions.end()
             ? function->compute(rows, call)
             : AggregateFrames(rows, call.function, FramesOf(rows, call.frame));
}

std::string WindowText(const WindowNode& node, const ColumnNamer& name) {
  std::vector<std::string> calls;
  calls.reserve(node.calls.size());
  for (const WindowCall& call : node.calls) {
    calls.push_back(AggregateText(call.function, name));
  }
  return fmt::format("Window: {}", fmt::join(calls, ", "));
}

}  // namespace

OperatorPtr MakeWindow(OperatorPtr input, WindowNode node, const TaskContext& context) {
  std::vector<SortKey> keys;
  keys.reserve(node.partition.size() + node.order.size());
  for (const ColumnId id : node.partition) {
    keys.push_back({id});
  }
  keys.insert(keys.end(), node.order.begin(), node.order.end());
  const Layout input_layout = input->layout();
  Layout layout = input_layout;
  for (const WindowCall& call : node.calls) {
    layout.push_back(call.id);
  }

  const auto compute = [node, input_layout, context, order = SortColumns(keys, input_layout)](
                           const Batch& batch, const BatchSink& sink) {
    MemoryReservation reservation(context.memory, "A window function");
    reservation.Resize(batch.row_count *
                       (kWorkingBytesPerRow + kCallBytesPerRow * node.calls.size()));
    const std::span all_keys(order);
    const WindowRows rows{batch,
                          input_layout,
                          all_keys.subspan(node.partition.size()),
                          {batch, all_keys.first(node.partition.size()), context.cancellation},
                          {batch, all_keys, context.cancellation},
                          context};
    Batch result = batch;
    for (const WindowCall& call : node.calls) {
      context.cancellation.Check();
      result.columns.push_back(ComputeCall(rows, call));
    }
    for (std::size_t piece = 0; piece < PieceCount(result.row_count, kBatchRows); ++piece) {
      context.cancellation.Check();
      sink(Piece(result, piece));
    }
  };
  return MakeTransform(
      MakePartitionSort(std::move(input), std::move(keys), node.partition.size(), context),
      std::move(layout), compute,
      [node](const ColumnNamer& name) { return WindowText(node, name); });
}

}  // namespace orrery
