#include "engine/operators/pair_condition.h"

#include <algorithm>

#include "engine/logical/column_set.h"

namespace orrery {

PairCondition::PairCondition(const ExpressionPtr& condition, const Layout& streamed,
                             const Layout& held, const Cancellation& cancellation)
    : cancellation_(cancellation) {
  if (!condition) {
    return;
  }
  ColumnSet read;
  read.AddReadBy(condition);
  Layout layout;
  for (const ColumnId id : read.Among(streamed)) {
    streamed_positions_.push_back(PositionOf(streamed, id));
    layout.push_back(id);
  }
  for (const ColumnId id : read.Among(held)) {
    held_positions_.push_back(PositionOf(held, id));
    layout.push_back(id);
  }
  evaluator_.emplace(condition, layout);
}

void PairCondition::KeepPassing(const Batch& streamed, const Batch& held, RowPairs& pairs) const {
  Batch joined{pairs.held.size()};
  for (const std::size_t position : streamed_positions_) {
    joined.columns.push_back(streamed.columns[position].Take(pairs.streamed));
  }
  for (const std::size_t position : held_positions_) {
    joined.columns.push_back(held.columns[position].Take(pairs.held));
  }
  const RowList passing = evaluator_->Select(joined);
  for (std::size_t index = 0; index < passing.size(); ++index) {
    pairs.streamed[index] = pairs.streamed[passing[index]];
    pairs.held[index] = pairs.held[passing[index]];
  }
  pairs.streamed.resize(passing.size());
  pairs.held.resize(passing.size());
}

void PairCondition::ForAll(const Batch& streamed, const Batch& held, const Candidates& candidates,
                           const std::function<void(const RowPairs&)>& sink) const {
  RowPairs pairs;
  const std::span<const Candidates::Run> runs = candidates.runs;
  std::size_t next_run = 0;
  std::uint32_t given = 0;
  while (next_run < runs.size()) {
    cancellation_.Check();
    // A batch in which each row has one match passes whole.
    const std::size_t room = std::max(kBatchRows, runs.size());
    pairs.streamed.resize(room);
    pairs.held.resize(room);
    std::uint32_t* streamed_rows = pairs.streamed.data();
    std::uint32_t* held_rows = pairs.held.data();
    std::size_t count = 0;
    for (; next_run < runs.size() && count < room; ++next_run, given = 0) {
      const auto [row, begin, end] = runs[next_run];
      for (; begin + given < end && count < room; ++count) {
        streamed_rows[count] = row;
        held_rows[count] = candidates.held[begin + given++];
      }
      if (begin + given < end) {
        break;
      }
    }
    pairs.streamed.resize(count);
    pairs.held.resize(count);
    if (evaluator_ && count > 0) {
      KeepPassing(streamed, held, pairs);
    }
    if (!pairs.held.empty()) {
      sink(pairs);
    }
  }
}

// Each round tries twice as many candidates, so a row costs at most twice what finds its match.
void PairCondition::FindAny(const Batch& streamed, const Batch& held, Candidates candidates,
                            std::span<std::uint8_t> found) const {
  if (always_passes()) {
    for (const Candidates::Run& run : candidates.runs) {
      found[run.row] = 1;
    }
    return;
  }
  Candidates round{candidates.held};
  for (std::size_t step = 1; !candidates.runs.empty(); step *= 2) {
    round.runs.clear();
    std::size_t unfinished = 0;
    for (const auto [row, begin, end] : candidates.runs) {
      if (found[row] == 0) {
        const auto cut = static_cast<std::uint32_t>(std::min<std::size_t>(begin + step, end));
        round.runs.push_back({row, begin, cut});
        candidates.runs[unfinished] = {row, cut, end};
        unfinished += cut < end ? 1 : 0;
      }
    }
    candidates.runs.resize(unfinished);
    ForAll(streamed, held, round, [&](const RowPairs& pairs) {
      for (const std::uint32_t row : pairs.streamed) {
        found[row] = 1;
      }
    });
  }
}

}  // namespace orrery
