#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/aggregates/aggregate.h"

namespace orrery {

using Slots = std::span<const std::uint32_t>;

/// What one step of a sequence remembers of each partition of one lane.
///
/// Thread safety: one thread at a time.
class SlotStates {
 public:
  virtual ~SlotStates() = default;

  /// For a step that `previews`: takes all the rows, in order, before any is advanced.
  virtual void Preview(Slots /*slots*/, std::span<const Column> /*arguments*/) {}
  /// Takes the next rows, of which there is at least one, and gives a value for each.
  [[nodiscard]] virtual Column Advance(Slots slots, std::span<const Column> arguments) = 0;
};

/// Computes a column from the rows of each partition in order.
struct SequenceStep {
  Type type;
  std::vector<ExpressionPtr> arguments;
  /// Empty if the column is just the one argument.
  std::function<std::unique_ptr<SlotStates>(std::size_t slot_count, MemoryBudget&)> make;
  std::size_t bytes_per_slot = 0;
  std::size_t texts_per_slot = 0;
  bool previews = false;
  /// Its one argument is a condition, and later steps see only the rows that meet it.
  bool filters = false;
};

/// The value of the row that came `distance` rows earlier, or NULL. Requires: `distance > 0`.
[[nodiscard]] SequenceStep ShiftStep(const ExpressionPtr& value, std::size_t distance);
/// The value of the partition's first row, and of its last.
[[nodiscard]] SequenceStep FirstValueStep(const ExpressionPtr& value);
[[nodiscard]] SequenceStep FinalValueStep(const ExpressionPtr& value);

/// In these, `is_peer` tells whether a row is a peer of the one just before it.
[[nodiscard]] SequenceStep LastPeerStep(const ExpressionPtr& value, const ExpressionPtr& is_peer);
[[nodiscard]] SequenceStep RowNumberStep();
[[nodiscard]] SequenceStep RankStep(const ExpressionPtr& is_peer);
[[nodiscard]] SequenceStep DenseRankStep(const ExpressionPtr& is_peer);

/// Takes the arguments of session_number.
[[nodiscard]] SequenceStep SessionStep(std::vector<ExpressionPtr> arguments, SortOrder order);

/// An aggregate of the rows so far, and of all the partition's.
/// Requires: it has no FILTER, and does not keep its rows.
[[nodiscard]] SequenceStep RunningStep(const Aggregate& aggregate);
[[nodiscard]] SequenceStep TotalStep(const Aggregate& aggregate);
/// The same for the last `length` rows. Requires also: it has one argument, of a fixed width.
[[nodiscard]] SequenceStep MovingStep(const Aggregate& aggregate, std::size_t length);

/// At most, for the state of such an aggregate, or of a funnel.
[[nodiscard]] std::size_t StateBytesOf(const Aggregate& aggregate);
[[nodiscard]] std::size_t StateTextsOf(const Aggregate& aggregate);

}  // namespace orrery
