#include "engine/plan/arrays/codes.h"

#include <algorithm>
#include <utility>

#include "engine/expression/folding.h"
#include "engine/plan/key_join.h"
#include "engine/scan/arrays/number_space.h"
#include "storage/table/column_properties.h"

namespace orrery::planning {
namespace {

/// Between codes and the bigints that stand for them.
const NumberSpace& AllCodes() {
  static const NumberSpace space(1, std::numeric_limits<Code>::max());
  return space;
}

/// What a step computes `id` from, if the result is one of those values. Otherwise null.
ExpressionPtr SourceOfValues(const Plan& step, ColumnId id) {
  const auto* aggregation = NodeOf<AggregateNode>(step);
  const auto& columns =
      aggregation != nullptr ? aggregation->groups : NodeOf<ProjectNode>(step)->columns;
  if (const auto found = std::ranges::find(columns, id, &NamedExpression::id);
      found != columns.end()) {
    return found->expression;
  }
  if (aggregation == nullptr) {
    return nullptr;
  }
  using enum AggregateKind;
  const auto found = std::ranges::find(aggregation->aggregates, id, &NamedAggregate::id);
  return found != aggregation->aggregates.end() && found->aggregate.Is(kMin, kMax, kArgMin, kArgMax)
             ? found->aggregate.arguments[0]
             : nullptr;
}

const KeySpace* TraceThroughSet(const Plan& plan, ColumnId id, const SpaceOfColumn& space_of) {
  const SetNode& set = *NodeOf<SetNode>(plan);
  const std::size_t position = std::ranges::find(set.ids, id) - set.ids.begin();
  if (position == set.ids.size() || set.recursion) {
    return nullptr;
  }
  const KeySpace* space = TraceCodeSpace(*plan.inputs[0], set.input_ids[0][position], space_of);
  for (std::size_t input = 1; space != nullptr && input < plan.inputs.size(); ++input) {
    if (TraceCodeSpace(*plan.inputs[input], set.input_ids[input][position], space_of) != space) {
      return nullptr;
    }
  }
  return space;
}

}  // namespace

const KeySpace* CodeSpaceOf(const Table& table, std::size_t column) {
  const std::vector<ColumnDefinition>& columns = table.definition().columns;
  if (column >= columns.size() || columns[column].type.has_synonyms() ||
      columns[column].type.is_float()) {
    return nullptr;
  }
  return HasCodesThroughout(table, column) ? table.key_space(column) : nullptr;
}

const KeySpace* TraceCodeSpace(const Plan& plan, ColumnId id, const SpaceOfColumn& space_of) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    const std::optional<std::size_t> column = TableColumnOf(*scan, id);
    return column ? space_of(*scan->table, *column) : nullptr;
  }
  if (NodeOf<SetNode>(plan) != nullptr) {
    return TraceThroughSet(plan, id, space_of);
  }
  if (NodeOf<AggregateNode>(plan) != nullptr || NodeOf<ProjectNode>(plan) != nullptr) {
    const ExpressionPtr source = SourceOfValues(plan, id);
    return source && source->kind == ExpressionKind::kColumn
               ? TraceCodeSpace(*plan.inputs[0], source->column, space_of)
               : nullptr;
  }
  for (const PlanPtr& input : plan.inputs) {
    if (const KeySpace* space = TraceCodeSpace(*input, id, space_of)) {
      return space;
    }
  }
  return nullptr;
}

const CodeFinder* CodeFinder::Of(const Expression& expression) {
  return expression.kind == ExpressionKind::kCall ? expression.function->kernel.target<CodeFinder>()
                                                  : nullptr;
}

ExpressionPtr CodeFinder::CallOn(ExpressionPtr value) const {
  return FoldCall({"code_of", *this}, {std::move(value)}, kBigIntType);
}

Column CodeFinder::operator()(const Call& call) const {
  const Column values = call.arguments[0].Expanded(call.rows);
  std::vector<Code> codes(call.rows);
  space->Find({&values, 1}, codes);
  return AllCodes().Decode(codes, 0);
}

}  // namespace orrery::planning
