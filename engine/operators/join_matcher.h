#pragma once

#include <cstdint>
#include <vector>

#include "engine/execution/whole_batch.h"
#include "engine/operators/join.h"
#include "engine/operators/pair_condition.h"
#include "runtime/budgeted_array.h"

namespace orrery {

/// The side of a join that is in memory.
class HeldRows {
 public:
  HeldRows(WholeBatch rows, const Layout& layout, const ColumnRegistry& columns);

  [[nodiscard]] const Batch& rows() const { return whole_.rows; }

  /// These two are safe together.
  [[nodiscard]] bool IsMatched(std::uint32_t row);
  void SetMatched(std::uint32_t row);

 private:
  WholeBatch whole_;
  BudgetedArray<std::uint8_t> matched_;
};

/// Turns the candidates that a join's keys have found into the rows that its kind calls for.
///
/// Thread safety: safe.
class JoinMatcher {
 public:
  /// `residual` may be null.
  JoinMatcher(const JoinSpec& spec, const ExpressionPtr& residual, const Layout& streamed,
              const Layout& held, const Cancellation& cancellation);

  [[nodiscard]] bool gives_pairs() const;
  /// False if it is enough to know which streamed rows have candidates.
  [[nodiscard]] bool reads_held_rows() const {
    return gives_pairs() || held_side_ == JoinSide::kLeft || !residual_.always_passes();
  }
  /// Whether a streamed row may be given though it matches nothing.
  [[nodiscard]] bool keeps_unmatched_streamed() const;
  /// Whether `Finish` may give rows.
  [[nodiscard]] bool has_tail() const;

  void Probe(const Batch& streamed, Candidates candidates, HeldRows& held,
             const BatchSink& sink) const;
  /// The same in two steps, for held rows that come a part at a time. `matched` has a flag for each
  /// streamed row, which `Match` may set.
  void Match(const Batch& streamed, Candidates candidates, HeldRows& held,
             std::span<std::uint8_t> matched, const BatchSink& sink) const;
  void GiveStreamed(const Batch& streamed, std::span<const std::uint8_t> matched,
                    const BatchSink& sink) const;
  /// Gives the rows that are known only after the last probe.
  void Finish(HeldRows& held, const BatchSink& sink) const;
  /// The same a piece at a time.
  [[nodiscard]] std::size_t TailPieces(const HeldRows& held) const;
  void GiveTailPiece(HeldRows& held, std::size_t piece, const BatchSink& sink) const;

 private:
  enum class Origin { kStreamed, kHeld, kMark };
  struct OutputColumn {
    Origin origin;
    std::size_t position;
    Type type;
  };

  void GivePairs(const Batch& streamed, const Candidates& candidates, HeldRows& held,
                 std::span<std::uint8_t> matched, const BatchSink& sink) const;
  void FlagHeldRows(const Batch& streamed, Candidates candidates, HeldRows& held) const;
  /// Gives, without a partner, those rows from `first` on that the kind keeps.
  void GiveAlone(Origin side, const Batch& rows, std::size_t first,
                 std::span<const std::uint8_t> matched, const BatchSink& sink) const;

  JoinKind kind_;
  JoinSide held_side_;
  PairCondition residual_;
  std::vector<OutputColumn> output_;
  const Cancellation& cancellation_;
};

}  // namespace orrery
