#include "engine/execution/batch_flow.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"

namespace orrery {

Batch Piece(const Batch& batch, std::size_t number) {
  const std::size_t first = number * kBatchRows;
  return batch.Slice(first, std::min(kBatchRows, batch.row_count - first));
}

std::size_t PositionOf(const Layout& layout, ColumnId id) {
  const auto found = std::ranges::find(layout, id);
  Require(found != layout.end(), "an operator's input has the columns that it reads");
  return found - layout.begin();
}

std::vector<SortColumn> SortColumns(std::span<const SortKey> keys, const Layout& layout) {
  std::vector<SortColumn> columns;
  for (const SortKey& key : keys) {
    columns.push_back({PositionOf(layout, key.id), key.order});
  }
  return columns;
}

Batch EmptyBatch(const Layout& layout, const ColumnRegistry& columns) {
  Batch batch;
  for (const ColumnId id : layout) {
    batch.columns.emplace_back(columns[id].type);
  }
  return batch;
}

ExpressionPtr TestOf(const ExpressionPtr& test,
                     const std::function<ExpressionPtr(const ExpressionPtr&)>& other) {
  bool is_whole = true;
  ExpressionPtr result = Rewrite(test, [&](const ExpressionPtr& node) -> ExpressionPtr {
    if (node->kind != ExpressionKind::kColumn) {
      return nullptr;
    }
    ExpressionPtr column = other(node);
    is_whole = is_whole && column;
    return column;
  });
  return is_whole ? result : nullptr;
}

ExpressionPtr TestBelow(const ExpressionPtr& test, std::span<const NamedExpression> columns) {
  return TestOf(test, [&](const ExpressionPtr& column) {
    const auto found = std::ranges::find(columns, column->column, &NamedExpression::id);
    return found != columns.end() && found->expression->kind == ExpressionKind::kColumn
               ? found->expression
               : nullptr;
  });
}

void FailForSecondRow() {
  Fail(sqlstate::kCardinalityViolation,
       "A subquery used as an expression returned more than one row. "
       "Aggregate it, add LIMIT 1, or compare with IN.");
}

ListEvaluator::ListEvaluator(std::span<const ExpressionPtr> expressions, const Layout& layout) {
  evaluators_.reserve(expressions.size());
  for (const ExpressionPtr& expression : expressions) {
    evaluators_.emplace_back(expression, layout);
  }
}

Batch ListEvaluator::Evaluate(const Batch& batch) const {
  Batch result{batch.row_count};
  result.columns.reserve(evaluators_.size());
  for (const Evaluator& evaluator : evaluators_) {
    result.columns.push_back(evaluator.Evaluate(batch));
  }
  return result;
}

void ListEvaluator::EvaluateInParts(
    const Batch& batch,
    const std::function<void(RowStretch where, const Batch& part, Batch result)>& consume) const {
  if (std::ranges::any_of(evaluators_, &Evaluator::makes_text)) {
    ComputeInParts(batch, [&](const Batch& part) { return Evaluate(part); }, consume);
  } else {
    consume({0, batch.row_count}, batch, Evaluate(batch));
  }
}

void GiveInParts(Batch batch, const BatchSink& sink) {
  constexpr std::size_t kMaxTextBytes = std::size_t{1} << 20;
  if (TextBytes(batch) > kMaxTextBytes) {
    for (const auto [first, count] : CutByBytes(batch, kMaxTextBytes)) {
      sink(batch.Slice(first, count));
    }
  } else if (batch.row_count > 0) {
    sink(std::move(batch));
  }
}

void Drain(Operator& input, std::size_t morsel_count, const TaskContext& context,
           const MorselSink& sink) {
  context.ParallelFor(morsel_count, [&](std::size_t morsel, std::size_t worker) {
    const BatchSink pass_on = [&](Batch part) { sink(morsel, worker, std::move(part)); };
    input.Produce(morsel, worker, [&](Batch batch) {
      context.cancellation.Check();
      GiveInParts(std::move(batch), pass_on);
    });
  });
}

std::string SpillNote(std::uint64_t bytes) {
  return bytes == 0 ? "" : fmt::format(", spilled {:.1f} MiB", bytes / double{1 << 20});
}

}  // namespace orrery
