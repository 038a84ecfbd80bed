#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "engine/execution/sequence_source.h"
#include "engine/logical/logical_plan.h"
#include "engine/operators/sequences/slot_states.h"
#include "engine/operators/transforms.h"

namespace orrery {

/// What is done with the rows of a `SequenceSource`.
struct SequenceProgram {
  /// Each adds a column, and reads the source's and those before it. One that previews reads only
  /// the source's, and comes before any that filters. Those come before the delay.
  std::vector<SequenceStep> steps;
  Layout step_ids;
  /// The source's column that tells peers, if it has one. A step that filters keeps it true.
  std::optional<ColumnId> ties;

  /// The steps from `first_step` on hold rows back, for the sake of `lead`. So at the end they get
  /// `rows` more for each partition, in which the columns before them, of `types`, are NULL.
  struct Delay {
    std::size_t rows = 0;
    std::size_t first_step = 0;
    std::vector<Type> types;
  };
  Delay delay;

  /// After the steps. May be null.
  ExpressionPtr filter;

  /// If set, it gives a row for each partition that has rows left: its keys, unless `output` is
  /// empty, and these. None keeps its rows, so a funnel has no order.
  std::optional<std::vector<NamedAggregate>> aggregates;
  /// The ids for those keys, or else the columns that it gives.
  Layout output;

  Describer describe;
};

/// Gives the rows in no particular order.
class SequencePass : public Operator {
 public:
  /// Must come before `Open`. False if the source cannot serve, which leaves it of no use.
  [[nodiscard]] virtual bool TryToPrepare() = 0;
  /// Once prepared: whether it holds text, which may turn out too long for the memory at any row.
  [[nodiscard]] virtual bool holds_text() const = 0;
};

[[nodiscard]] std::unique_ptr<SequencePass> MakeSequencePass(std::unique_ptr<SequenceSource> source,
                                                             SequenceProgram program,
                                                             const TaskContext& context);

}  // namespace orrery
