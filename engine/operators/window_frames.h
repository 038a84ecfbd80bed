#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/operators/row_order.h"

namespace orrery {

/// Rows `begin` to `end - 1`.
struct RowSpan {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  [[nodiscard]] std::uint32_t size() const { return end - begin; }
  friend bool operator==(RowSpan, RowSpan) = default;
};

/// Runs of sorted rows that are equal in some keys.
class Runs {
 public:
  Runs(const Batch& rows, std::span<const SortColumn> keys, const Cancellation& cancellation);

  [[nodiscard]] std::uint32_t NumberOf(std::size_t row) const { return numbers_[row]; }
  /// One past the last run, this is the row count.
  [[nodiscard]] std::uint32_t StartOf(std::size_t run) const { return starts_[run]; }
  [[nodiscard]] RowSpan Around(std::size_t row) const {
    return {starts_[numbers_[row]], starts_[numbers_[row] + 1]};
  }

 private:
  RowList numbers_;
  RowList starts_;
};

/// Whole partitions, sorted.
struct WindowRows {
  const Batch& batch;
  const Layout& layout;
  /// The window's ORDER BY.
  std::span<const SortColumn> order;
  Runs partitions;
  Runs peers;
  const TaskContext& context;

  /// In pieces, so that a large partition can be cancelled.
  [[nodiscard]] Column Evaluate(const ExpressionPtr& expression) const;
};

/// The frame of each row.
[[nodiscard]] std::vector<RowSpan> FramesOf(const WindowRows& rows, const WindowFrame& frame);

/// The aggregate over each frame.
[[nodiscard]] Column AggregateFrames(const WindowRows& rows, const Aggregate& aggregate,
                                     std::span<const RowSpan> frames);

}  // namespace orrery
