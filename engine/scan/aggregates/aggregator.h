#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "engine/aggregates/aggregate.h"
#include "engine/scan/groups/frame_groups.h"
#include "engine/scan/rows/extent.h"

namespace orrery::scan {

/// One aggregate of a star scan, with the states of all workers.
///
/// Thread safety: safe for different workers.
class Aggregator {
 public:
  virtual ~Aggregator() = default;

  virtual void Update(Frame& frame, const FrameGroups& groups) = 0;

  /// Between the last `Update` and the first `Finish`, on the query's own thread.
  virtual void Seal() {}

  /// Merges the workers' states. `row_counts` tells how many rows each group was given.
  [[nodiscard]] virtual Column Finish(const GroupPart& part,
                                      std::span<const std::int64_t> row_counts,
                                      std::size_t worker) = 0;
};

using AggregatorPtr = std::unique_ptr<Aggregator>;

/// For the groups that had no value to aggregate.
void SetNullWhereEmpty(std::span<const std::int64_t> counts, Column& column);

/// Takes any aggregate, through its accumulator.
[[nodiscard]] AggregatorPtr MakeGeneralAggregator(const Extent& extent, const Aggregate& aggregate);

}  // namespace orrery::scan
