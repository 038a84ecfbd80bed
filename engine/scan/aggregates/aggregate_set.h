#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/expression/builders.h"
#include "engine/scan/aggregates/aggregator.h"
#include "engine/scan/aggregates/row_counter.h"
#include "engine/scan/aggregates/sum_aggregator.h"
#include "engine/scan/filters/filter_chain.h"

namespace orrery::scan {

/// All aggregates of a scan. Those with the same FILTER share one pass of it, and one row count.
///
/// Thread safety: safe for different workers.
class AggregateSet {
 public:
  /// `array_size` is given if a slot means the same group to every worker.
  AggregateSet(const Extent& extent, const std::vector<NamedAggregate>& aggregates,
               const ExpressionList& groups, std::optional<std::size_t> array_size);

  /// Of all rows, whatever the FILTERs say.
  [[nodiscard]] const RowCounter& row_counts() const { return selections_[0]->rows; }

  void Update(Frame& frame, const FrameGroups& groups);
  /// Must come between the last `Update` and the first `Finish`.
  void Seal();
  /// A column for each aggregate.
  [[nodiscard]] std::vector<Column> Finish(const GroupPart& part, std::size_t worker);

 private:
  struct Selection {
    Selection(Extent whole, ExpressionPtr filter);

    void Update(Frame& frame, const FrameGroups& groups);
    void FilterAndUpdate(const Frame& frame, const FrameGroups& groups);

    /// Null for all rows.
    ExpressionPtr condition;
    Extent extent;
    FilterChain chain;
    RowCounter rows;
    SumSet sums;
    /// Each with its place among all aggregates.
    std::vector<std::pair<std::size_t, AggregatorPtr>> aggregators;
  };

  Selection& SelectionFor(const ExpressionPtr& filter);

  /// The first has no FILTER.
  std::vector<std::unique_ptr<Selection>> selections_;
  std::size_t aggregate_count_;
};

}  // namespace orrery::scan
