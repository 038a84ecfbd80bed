#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/execution/operator.h"
#include "engine/expression/batch_parts.h"
#include "engine/expression/evaluator.h"
#include "engine/logical/logical_plan.h"
#include "runtime/row_list.h"
#include "runtime/row_order.h"

// The steps that operators share in passing batches on.

namespace orrery {

/// The most rows that an operator puts in a batch of its own making.
inline constexpr std::size_t kBatchRows = 4096;

/// The rows of the batch that belong to piece `number`, when it is cut every `kBatchRows`.
[[nodiscard]] Batch Piece(const Batch& batch, std::size_t number);

/// Requires: `layout` has the id.
[[nodiscard]] std::size_t PositionOf(const Layout& layout, ColumnId id);

[[nodiscard]] std::vector<SortColumn> SortColumns(std::span<const SortKey> keys,
                                                  const Layout& layout);
[[nodiscard]] Batch EmptyBatch(const Layout& layout, const ColumnRegistry& columns);

/// The same test of other columns. Null if `other` gives null for one of its own.
[[nodiscard]] ExpressionPtr TestOf(const ExpressionPtr& test,
                                   const std::function<ExpressionPtr(const ExpressionPtr&)>& other);

/// A test of some of `columns`, as a test of the columns that they copy. Null if one is not a copy.
[[nodiscard]] ExpressionPtr TestBelow(const ExpressionPtr& test,
                                      std::span<const NamedExpression> columns);

/// For a scalar subquery that has given more than one row.
[[noreturn]] void FailForSecondRow();

/// Computes one column for each expression.
class ListEvaluator {
 public:
  ListEvaluator(std::span<const ExpressionPtr> expressions, const Layout& layout);

  [[nodiscard]] Batch Evaluate(const Batch& batch) const;
  /// Through `ComputeInParts`, if there is text to compute.
  void EvaluateInParts(
      const Batch& batch,
      const std::function<void(RowStretch where, const Batch& part, Batch result)>& consume) const;

 private:
  std::vector<Evaluator> evaluators_;
};

using MorselSink = std::function<void(std::size_t morsel, std::size_t worker, Batch batch)>;

/// Text that a batch shares costs nothing until it is copied. This gives `sink` the rows in parts
/// that are cheap to copy.
void GiveInParts(Batch batch, const BatchSink& sink);

/// Gives `sink` every batch of an open operator, in parallel, and through `GiveInParts`.
void Drain(Operator& input, std::size_t morsel_count, const TaskContext& context,
           const MorselSink& sink);

/// For the end of a line of EXPLAIN. Empty for no bytes.
[[nodiscard]] std::string SpillNote(std::uint64_t bytes);

}  // namespace orrery
