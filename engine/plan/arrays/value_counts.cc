#include "engine/plan/arrays/value_counts.h"

#include <algorithm>

#include "engine/expression/analysis.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/estimator.h"
#include "engine/plan/key_join.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

double CountInTable(const Table& table, std::size_t column, std::int64_t resolution) {
  if (column >= table.definition().columns.size()) {
    return static_cast<double>(table.row_count());
  }
  double count = DistinctValues(table, column);
  if (resolution > 1) {
    const IntegerRange range = ColumnRange(table, column).value_or(IntegerRange{});
    const double width = static_cast<double>(range.max) - static_cast<double>(range.min);
    count = std::min(count, width / static_cast<double>(resolution) + 1);
  }
  return count;
}

/// Values within `resolution` of each other count as one. Requires: the plan gives `id`.
double CountInColumn(const Plan& plan, ColumnId id, std::int64_t resolution) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    return CountInTable(*scan->table, *TableColumnOf(*scan, id), resolution);
  }
  const auto* aggregate = NodeOf<AggregateNode>(plan);
  const auto* project = NodeOf<ProjectNode>(plan);
  if (aggregate != nullptr || project != nullptr) {
    for (const auto& [own, expression] :
         project != nullptr ? project->columns : aggregate->groups) {
      if (own == id) {
        return expression->kind == ExpressionKind::kColumn
                   ? CountInColumn(*plan.inputs[0], expression->column, resolution)
                   : CountValues(*plan.inputs[0], *expression);
      }
    }
  }
  const auto* set = NodeOf<SetNode>(plan);
  if (set != nullptr && !set->recursion) {
    const std::size_t position = std::ranges::find(set->ids, id) - set->ids.begin();
    double most = 1;
    for (std::size_t input = 0; input < plan.inputs.size(); ++input) {
      most = std::max(
          most, CountInColumn(*plan.inputs[input], set->input_ids[input][position], resolution));
    }
    return most;
  }
  for (const PlanPtr& input : plan.inputs) {
    if (std::ranges::count(OutputsOf(*input), id) > 0) {
      return CountInColumn(*input, id, resolution);
    }
  }
  return Estimator(plan).Rows(plan);
}

}  // namespace

double CountValues(const Plan& plan, const Expression& expression) {
  double count = 1;
  for (const ColumnId id : ColumnsOf(expression)) {
    count *= CountInColumn(plan, id, Resolution(expression, id));
  }
  return expression.type == kBooleanType ? std::min(count, 3.0) : count;
}

}  // namespace orrery::planning
