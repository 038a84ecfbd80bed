#pragma once

#include <memory>
#include <vector>

#include "engine/scan/aggregates/aggregator.h"
#include "engine/scan/aggregates/measure.h"
#include "engine/scan/aggregates/row_counter.h"

namespace orrery::scan {

class GroupSums;

/// The sums and means over one selection of rows. They read each column and common part once, those
/// of one argument share a state, and the first is added in the same step that counts the rows.
///
/// Thread safety: after the last `TryAdd`, safe for different workers.
class SumSet {
 public:
  /// Both must outlive it.
  SumSet(const Extent& extent, RowCounter& rows);
  ~SumSet();

  /// Null unless it is `sum` or `avg` of integers or numerics, without DISTINCT or an order. The
  /// aggregator only finishes what this set's `Update` has added.
  [[nodiscard]] AggregatorPtr TryAdd(const Aggregate& aggregate);

  /// Counts the rows too.
  void Update(Frame& frame, const FrameGroups& groups);

 private:
  const Extent& extent_;
  RowCounter& rows_;
  MeasureSet measures_;
  std::vector<std::unique_ptr<GroupSums>> sums_;
};

}  // namespace orrery::scan
