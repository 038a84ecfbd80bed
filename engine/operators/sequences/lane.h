#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "engine/operators/group_table.h"
#include "engine/operators/sequences/sequence_pass.h"
#include "engine/operators/sequences/turnstile.h"
#include "runtime/budgeted_array.h"

namespace orrery {

/// A program with its expressions ready to be computed.
struct CompiledSequence {
  CompiledSequence(SequenceProgram written, Layout source_layout);

  SequenceProgram program;
  /// By step.
  std::vector<ListEvaluator> arguments;
  std::optional<Evaluator> filter;
  std::optional<std::size_t> ties_position;
  /// Of the columns that are given or aggregated.
  std::vector<std::size_t> kept_positions;
  std::vector<AggregateFeed> feeds;
};

/// The states of some partitions. Each step has its own turns, so several workers can be in a lane.
///
/// Thread safety: safe. Every ticket must come, with or without rows, unless the lane is broken.
class Lane {
 public:
  Lane(const CompiledSequence& compiled, std::size_t slot_count, MemoryBudget& memory);

  void Preview(std::size_t ticket, const Sequence& sequence);
  /// Returns the rows to give, of which there are none if they are aggregated.
  [[nodiscard]] Batch Advance(std::size_t ticket, Sequence sequence, std::size_t first_step = 0);
  /// The same for the rows that are still held back for these slots. It follows all of the above.
  [[nodiscard]] Batch Flush(std::size_t ticket, std::size_t first_slot, std::size_t end_slot);
  void Break(const std::exception_ptr& failure);

  /// At the end: those of the slots that have had rows aggregated, and the results for such slots.
  [[nodiscard]] RowList UsedSlots(std::size_t first_slot, std::size_t end_slot) const;
  void AppendAggregates(Slots slots, Batch& groups) const;

 private:
  /// For a step that filters, whose column is the last.
  void KeepMarked(Sequence& sequence) const;
  void KeepPassing(Sequence& sequence) const;

  const CompiledSequence& compiled_;
  /// By step. Null for one that only computes.
  std::vector<std::unique_ptr<SlotStates>> states_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  BudgetedArray<std::uint8_t> is_used_;
  /// For each step, for `is_used_`, for each aggregate, and last for the preview.
  std::vector<Turnstile> turns_;
};

}  // namespace orrery
