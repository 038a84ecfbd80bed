#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <utility>

#include "engine/aggregates/time_limit.h"
#include "engine/execution/whole_batch.h"
#include "engine/operators/window_frames.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

template <typename T, typename Function>
Column ForEachRow(const WindowRows& rows, const WindowPiece& piece, const WindowCall& call,
                  const Function& value_at) {
  Column column = Column::Uninitialized(call.function.type, piece.span.size());
  for (std::uint32_t row = piece.span.begin; T& value : column.mutable_values<T>()) {
    value = value_at(row, rows.partitions.Around(row));
    ++row;
  }
  return column;
}

/// A function of a row's place in its partition.
template <typename T, typename Function>
PieceFunction Ranking(const WindowRows& rows, const WindowCall& call, Function value_at) {
  return [&, value_at](const WindowPiece& piece) {
    return ForEachRow<T>(rows, piece, call, value_at);
  };
}

PieceFunction RowNumber(const WindowRows& rows, const WindowCall& call) {
  return Ranking<std::int64_t>(
      rows, call, [](auto row, RowSpan partition) { return row - partition.begin + 1; });
}

PieceFunction Rank(const WindowRows& rows, const WindowCall& call) {
  return Ranking<std::int64_t>(rows, call, [&](auto row, RowSpan partition) {
    return rows.peers.Around(row).begin - partition.begin + 1;
  });
}

PieceFunction DenseRank(const WindowRows& rows, const WindowCall& call) {
  return Ranking<std::int64_t>(rows, call, [&](auto row, RowSpan partition) {
    return rows.peers.NumberOf(row) - rows.peers.NumberOf(partition.begin) + 1;
  });
}

PieceFunction PercentRank(const WindowRows& rows, const WindowCall& call) {
  return Ranking<double>(rows, call, [&](auto row, RowSpan partition) {
    return (rows.peers.Around(row).begin - partition.begin) / std::max(partition.size() - 1.0, 1.0);
  });
}

PieceFunction CumulativeDistribution(const WindowRows& rows, const WindowCall& call) {
  return Ranking<double>(rows, call, [&](auto row, RowSpan partition) {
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
std::int64_t TileOf(std::int64_t position, std::int64_t row_count, std::int64_t tile_count) {
  const std::int64_t size = row_count / tile_count;
  const std::int64_t larger = row_count % tile_count;
  return 1 + (position < larger * (size + 1) ? position / (size + 1) : (position - larger) / size);
}

PieceFunction Ntile(const WindowRows& rows, const WindowCall& call) {
  return [&](const WindowPiece& piece) {
    const Column counts = piece.Evaluate(call.function.arguments[0]);
    Column tiles = ForEachRow<std::int64_t>(rows, piece, call, [&](auto row, RowSpan partition) {
      const std::size_t at = row - piece.span.begin;
      return counts.IsNull(at)
                 ? 0
                 : TileOf(row - partition.begin, partition.size(), PositiveAt(counts, at, call));
    });
    tiles.AddNullsOf(counts);
    return tiles;
  };
}

/// The call's first argument in some of the rows. `Column::kNoRow` gives NULL.
Column ValuesAt(const WindowRows& rows, const WindowCall& call, RowList sources) {
  const ExpressionPtr& argument = call.function.arguments[0];
  if (argument->kind == ExpressionKind::kColumn) {
    return rows.batch.columns[PositionOf(rows.layout, argument->column)].Take(sources);
  }
  RowList present;
  for (std::uint32_t& source : sources) {
    if (source != Column::kNoRow) {
      present.push_back(std::exchange(source, present.size()));
    }
  }
  return Evaluator(argument, rows.layout).Evaluate(rows.batch.Take(present)).Take(sources);
}

/// The second argument, which is 1 if it is left out.
Column DistancesOf(const WindowPiece& piece, const WindowCall& call) {
  return call.function.arguments.size() > 1 ? piece.Evaluate(call.function.arguments[1])
                                            : Column::Repeat(Value::BigInt(1), piece.span.size());
}

PieceFunction LagOrLead(const WindowRows& rows, const WindowCall& call) {
  return [&](const WindowPiece& piece) {
    const Column distances = DistancesOf(piece, call);
    const Int128 direction = call.function.name == "lag" ? -1 : 1;
    const std::uint32_t count = piece.span.size();
    RowList sources(count, Column::kNoRow);
    // Positions in the values that are found, followed by the defaults.
    RowList choices = RowRange(0, count);
    for (std::uint32_t at = 0; at < count; ++at) {
      const std::uint32_t row = piece.span.begin + at;
      const RowSpan partition = rows.partitions.Around(row);
      const Int128 source = row + direction * distances.values<std::int64_t>()[at];
      if (distances.IsNull(at)) {
        continue;
      }
      if (source >= partition.begin && source < partition.end) {
        sources[at] = source;
      } else {
        choices[at] += count;
      }
    }
    Column found = ValuesAt(rows, call, std::move(sources));
    if (call.function.arguments.size() < 3) {
      return found;
    }
    found.AppendColumn(piece.Evaluate(call.function.arguments[2]));
    return found.Take(choices);
  };
}

/// The row at `place`, counted from 1. `Column::kNoRow` if the frame has too few.
std::uint32_t RowOfFrame(const FrameParts& parts, std::size_t frame, std::int64_t place,
                         bool from_end) {
  for (std::size_t step = 0; step < parts.size(); ++step) {
    const RowSpan part = parts[from_end ? parts.size() - 1 - step : step][frame];
    if (place <= part.size()) {
      return from_end ? part.end - place : part.begin + place - 1;
    }
    place -= part.size();
  }
  return Column::kNoRow;
}

PieceFunction ValueInFrame(const WindowRows& rows, const WindowCall& call) {
  return [&](const WindowPiece& piece) {
    const FrameParts frames = FramesOf(rows, piece, call.frame);
    const Column places = DistancesOf(piece, call);
    const bool from_end = call.function.name == "last_value";
    RowList sources(piece.span.size(), Column::kNoRow);
    for (std::size_t at = 0; at < sources.size(); ++at) {
      if (!places.IsNull(at)) {
        sources[at] = RowOfFrame(frames, at, PositiveAt(places, at, call), from_end);
      }
    }
    return ValuesAt(rows, call, std::move(sources));
  };
}

/// Its arguments are the time, which the rows rise or fall in, and a `TimeLimit`.
PieceFunction SessionNumber(const WindowRows& rows, const WindowCall& call) {
  const std::vector<ExpressionPtr>& arguments = call.function.arguments;
  const TimeLimit limit(*arguments[0], *arguments[1]);
  const ListEvaluator evaluator(arguments, rows.layout);
  const auto flag_gaps = [&](std::size_t first, std::span<std::uint32_t> flags) {
    const Batch pairs = evaluator.Evaluate(rows.batch.Slice(first - 1, flags.size() + 1));
    const Column& column = pairs.columns[0];
    const Column limits = limit.DeadlinesOf(column, pairs.columns[1]);
    const auto times = column.values<std::int64_t>();
    const auto deadlines = limits.values<std::int64_t>();
    for (std::size_t at = 0; at < flags.size(); ++at) {
      flags[at] = !column.IsNull(at) && !column.IsNull(at + 1) &&
                  (times[at + 1] > deadlines[at] || times[at] > deadlines[at + 1]);
    }
  };
  return [&, sessions = std::make_shared<const Runs>(rows.batch.row_count, flag_gaps, rows.context,
                                                     rows.storage)](const WindowPiece& piece) {
    Column numbers = ForEachRow<std::int64_t>(rows, piece, call, [&](auto row, RowSpan partition) {
      return sessions->NumberOf(row) - sessions->NumberOf(partition.begin) + 1;
    });
    sessions->Check();
    numbers.AddNullsOf(piece.Evaluate(arguments[0]));
    return numbers;
  };
}

enum class Peers : std::uint8_t { kIgnored, kRead, kAsFrameNeeds };

struct WindowFunction {
  std::string_view name;
  PieceFunction (*prepare)(const WindowRows&, const WindowCall&);
  Peers peers = Peers::kAsFrameNeeds;
};

constexpr auto kWindowFunctions = std::to_array<WindowFunction>({
    {"row_number", RowNumber, Peers::kIgnored},
    {"rank", Rank, Peers::kRead},
    {"dense_rank", DenseRank, Peers::kRead},
    {"percent_rank", PercentRank, Peers::kRead},
    {"cume_dist", CumulativeDistribution, Peers::kRead},
    {"ntile", Ntile, Peers::kIgnored},
    {"session_number", SessionNumber, Peers::kIgnored},
    {"lag", LagOrLead, Peers::kIgnored},
    {"lead", LagOrLead, Peers::kIgnored},
    {"first_value", ValueInFrame},
    {"last_value", ValueInFrame},
    {"nth_value", ValueInFrame},
});

}  // namespace

bool ReadsPeers(const WindowCall& call) {
  const auto* found =
      std::ranges::find(kWindowFunctions, call.function.name, &WindowFunction::name);
  if (found != kWindowFunctions.end() && found->peers != Peers::kAsFrameNeeds) {
    return found->peers == Peers::kRead;
  }
  return call.frame.unit != WindowFrame::Unit::kRows ||
         call.frame.exclusion != WindowFrame::Exclusion::kNone;
}

PieceFunction PrepareCall(const WindowRows& rows, const WindowCall& call) {
  const auto* found =
      std::ranges::find(kWindowFunctions, call.function.name, &WindowFunction::name);
  return found != kWindowFunctions.end() ? found->prepare(rows, call)
                                         : PrepareAggregate(rows, call);
}

}  // namespace orrery
