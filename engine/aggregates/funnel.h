#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "engine/aggregates/bind_aggregate.h"

// window_funnel and window_funnel_times. They are bound as aggregates with an ORDER BY of the time.

namespace orrery {

/// The places of their arguments.
enum FunnelArgument : std::size_t {
  kFunnelStepsMet,  ///< A bit for each condition that the row meets. 0 or NULL if it meets none.
  kFunnelTime,
  kFunnelLimit,  ///< See `TimeLimit`.
  kFunnelStepCount,
  kFunnelOrder,
};

/// Throws: kInvalidArgument.
[[nodiscard]] Aggregate BindFunnel(AggregateCall call, AggregateKind kind,
                                   const ExpressionContext& context);

/// The conditions that the bits of a `kFunnelStepsMet` stand for. None for any other expression.
[[nodiscard]] std::span<const ExpressionPtr> ConditionsOfSteps(const Expression& steps);

/// It takes each group's rows in the order of time, and cannot be merged.
[[nodiscard]] std::unique_ptr<Accumulator> MakeFunnel(const Aggregate& aggregate,
                                                      MemoryBudget& memory);
/// What it takes for each group.
[[nodiscard]] std::size_t FunnelStateBytes(const Aggregate& aggregate);

}  // namespace orrery
