#include "engine/operators/join_matcher.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <utility>

#include "proto/types/error.h"

namespace orrery {
namespace {

/// Requires: `rows` never descend.
bool IsEachRowOnce(const RowList& rows, std::size_t row_count) {
  return rows.size() == row_count && std::ranges::adjacent_find(rows) == rows.end();
}

}  // namespace

HeldRows::HeldRows(WholeBatch rows, const Layout& layout, const ColumnRegistry& columns)
    : whole_(std::move(rows)),
      matched_(whole_.reservation.budget(), "A join", whole_.rows.row_count) {
  if (whole_.rows.row_count == 0) {
    whole_.rows = EmptyBatch(layout, columns);
  }
}

bool HeldRows::IsMatched(std::uint32_t row) {
  return std::atomic_ref(matched_[row]).load(std::memory_order_relaxed) != 0;
}

void HeldRows::SetMatched(std::uint32_t row) {
  // Reading first keeps workers from fighting over a cache line.
  if (!IsMatched(row)) {
    std::atomic_ref(matched_[row]).store(1, std::memory_order_relaxed);
  }
}

JoinMatcher::JoinMatcher(const JoinSpec& spec, const ExpressionPtr& residual,
                         const Layout& streamed, const Layout& held,
                         const Cancellation& cancellation)
    : kind_(spec.node.kind),
      held_side_(spec.held),
      residual_(residual, streamed, held, cancellation),
      cancellation_(cancellation) {
  for (const ColumnId id : spec.output) {
    const Type type = (*spec.columns)[id].type;
    if (kind_ == JoinKind::kMark && id == spec.node.mark) {
      output_.push_back({Origin::kMark, 0, type});
    } else if (std::ranges::count(streamed, id) > 0) {
      output_.push_back({Origin::kStreamed, PositionOf(streamed, id), type});
    } else {
      output_.push_back({Origin::kHeld, PositionOf(held, id), type});
    }
  }
}

bool JoinMatcher::gives_pairs() const {
  return kind_ != JoinKind::kSemi && kind_ != JoinKind::kAnti && kind_ != JoinKind::kMark;
}

bool JoinMatcher::keeps_unmatched_streamed() const {
  return kind_ == JoinKind::kFull ||
         (held_side_ == JoinSide::kRight && kind_ != JoinKind::kInner && kind_ != JoinKind::kSemi);
}

bool JoinMatcher::has_tail() const {
  return kind_ == JoinKind::kFull || (held_side_ == JoinSide::kLeft && kind_ != JoinKind::kInner);
}

void JoinMatcher::Probe(const Batch& streamed, Candidates candidates, HeldRows& held,
                        const BatchSink& sink) const {
  std::vector<std::uint8_t> matched(streamed.row_count);
  Match(streamed, std::move(candidates), held, matched, sink);
  GiveStreamed(streamed, matched, sink);
}

void JoinMatcher::Match(const Batch& streamed, Candidates candidates, HeldRows& held,
                        std::span<std::uint8_t> matched, const BatchSink& sink) const {
  if (gives_pairs()) {
    GivePairs(streamed, candidates, held,
              matched.first(keeps_unmatched_streamed() ? matched.size() : 0), sink);
  } else if (held_side_ == JoinSide::kLeft) {
    FlagHeldRows(streamed, std::move(candidates), held);
  } else {
    residual_.FindAny(streamed, held.rows(), std::move(candidates), matched);
  }
}

void JoinMatcher::GiveStreamed(const Batch& streamed, std::span<const std::uint8_t> matched,
                               const BatchSink& sink) const {
  if (gives_pairs() ? keeps_unmatched_streamed() : held_side_ == JoinSide::kRight) {
    GiveAlone(Origin::kStreamed, streamed, 0, matched, sink);
  }
}

void JoinMatcher::GivePairs(const Batch& streamed, const Candidates& candidates, HeldRows& held,
                            std::span<std::uint8_t> matched, const BatchSink& sink) const {
  residual_.ForAll(streamed, held.rows(), candidates, [&](const RowPairs& pairs) {
    for (std::size_t pair = 0; !matched.empty() && pair < pairs.streamed.size(); ++pair) {
      if (std::exchange(matched[pairs.streamed[pair]], 1) != 0 && kind_ == JoinKind::kSingle) {
        FailForSecondRow();
      }
    }
    if (has_tail()) {
      for (const std::uint32_t row : pairs.held) {
        held.SetMatched(row);
      }
    }
    Batch joined{pairs.held.size()};
    const bool has_each_once = IsEachRowOnce(pairs.streamed, streamed.row_count);
    for (const OutputColumn& column : output_) {
      if (column.origin == Origin::kHeld) {
        joined.columns.push_back(held.rows().columns[column.position].Take(pairs.held));
      } else {
        const Column& whole = streamed.columns[column.position];
        joined.columns.push_back(has_each_once ? whole : whole.Take(pairs.streamed));
      }
    }
    sink(std::move(joined));
  });
}

void JoinMatcher::FlagHeldRows(const Batch& streamed, Candidates candidates, HeldRows& held) const {
  if (residual_.always_passes()) {
    for (const auto [row, begin, end] : candidates.runs) {
      // The rows of one key are flagged together, so the first speaks for all.
      if (!held.IsMatched(candidates.held[begin])) {
        std::for_each(candidates.held + begin, candidates.held + end,
                      [&](std::uint32_t match) { held.SetMatched(match); });
      }
    }
    return;
  }
  for (Candidates::Run& run : candidates.runs) {
    if (run.end - run.begin > kBatchRows) {
      cancellation_.Check();
    }
    while (run.begin < run.end && held.IsMatched(candidates.held[run.begin])) {
      ++run.begin;
    }
  }
  residual_.ForAll(streamed, held.rows(), candidates, [&](const RowPairs& pairs) {
    std::ranges::for_each(pairs.held, [&](std::uint32_t row) { held.SetMatched(row); });
  });
}

std::size_t JoinMatcher::TailPieces(const HeldRows& held) const {
  return has_tail() ? PieceCount(held.rows().row_count, kBatchRows) : 0;
}

void JoinMatcher::GiveTailPiece(HeldRows& held, std::size_t piece, const BatchSink& sink) const {
  cancellation_.Check();
  const std::size_t first = piece * kBatchRows;
  std::vector<std::uint8_t> matched(std::min(kBatchRows, held.rows().row_count - first));
  for (std::size_t row = 0; row < matched.size(); ++row) {
    matched[row] = held.IsMatched(first + row) ? 1 : 0;
  }
  GiveAlone(Origin::kHeld, held.rows(), first, matched, sink);
}

void JoinMatcher::Finish(HeldRows& held, const BatchSink& sink) const {
  for (std::size_t piece = 0; piece < TailPieces(held); ++piece) {
    GiveTailPiece(held, piece, sink);
  }
}

void JoinMatcher::GiveAlone(Origin side, const Batch& rows, std::size_t first,
                            std::span<const std::uint8_t> matched, const BatchSink& sink) const {
  RowList kept(matched.size());
  std::size_t count = 0;
  const std::array<std::uint8_t, 2> keeps{kind_ != JoinKind::kSemi,
                                          kind_ == JoinKind::kSemi || kind_ == JoinKind::kMark};
  for (std::size_t row = 0; row < matched.size(); ++row) {
    kept[count] = first + row;
    count += keeps[matched[row] != 0 ? 1 : 0];
  }
  kept.resize(count);
  if (kept.empty()) {
    return;
  }
  Batch batch{kept.size()};
  for (const OutputColumn& column : output_) {
    if (column.origin == side) {
      const Column& whole = rows.columns[column.position];
      batch.columns.push_back(count == rows.row_count ? whole : whole.Take(kept));
    } else if (column.origin == Origin::kMark) {
      Column& marks = batch.columns.emplace_back(Column::Uninitialized(kBooleanType, kept.size()));
      std::ranges::copy(matched, marks.mutable_values<std::int64_t>().begin());
    } else {
      batch.columns.push_back(Column::Repeat(Value::Null(column.type), kept.size()));
    }
  }
  sink(std::move(batch));
}

}  // namespace orrery
