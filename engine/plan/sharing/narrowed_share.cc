#include "engine/plan/sharing/narrowed_share.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <optional>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/expression/evaluator.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/key_join.h"

namespace orrery::planning {
namespace {

constexpr std::size_t kTriedValues = 256;

struct StoredColumn {
  const Table* table = nullptr;
  std::size_t column = 0;
};

/// The column of a table down to which operators pass a test of `id`.
std::optional<StoredColumn> ReachedBy(const Plan& plan, ColumnId id) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    const std::optional<std::size_t> column = TableColumnOf(*scan, id);
    return column && *column < scan->table->definition().columns.size()
               ? std::optional(StoredColumn{scan->table, *column})
               : std::nullopt;
  }
  const auto through = [&](const std::vector<NamedExpression>& columns) {
    const auto found = std::ranges::find(columns, id, &NamedExpression::id);
    return found != columns.end() && found->expression->kind == ExpressionKind::kColumn
               ? ReachedBy(*plan.inputs[0], found->expression->column)
               : std::nullopt;
  };
  if (const auto* project = NodeOf<ProjectNode>(plan)) {
    return through(project->columns);
  }
  if (const auto* aggregate = NodeOf<AggregateNode>(plan)) {
    return aggregate->grouping_sets.empty() ? through(aggregate->groups) : std::nullopt;
  }
  if (const auto* set = NodeOf<SetNode>(plan); set != nullptr && set->kind == SetKind::kUnion) {
    const std::size_t position = std::ranges::find(set->ids, id) - set->ids.begin();
    return position < set->ids.size() ? ReachedBy(*plan.inputs[0], set->input_ids[0][position])
                                      : std::nullopt;
  }
  if (NodeOf<FilterNode>(plan) != nullptr || NodeOf<JoinNode>(plan) != nullptr) {
    for (const PlanPtr& input : plan.inputs) {
      if (const std::optional<StoredColumn> found = ReachedBy(*input, id)) {
        return found;
      }
    }
  }
  return std::nullopt;
}

double PassingShare(const Conditions& tests, ColumnId id, StoredColumn stored) {
  for (const ExpressionPtr& test : tests) {
    if (test->kind == ExpressionKind::kInList ||
        (test->kind == ExpressionKind::kCompare && test->compare == CompareOp::kEqual)) {
      return static_cast<double>(std::max<std::size_t>(test->list.size(), 1)) /
             DistinctValues(*stored.table, stored.column);
    }
  }
  const Type type = stored.table->definition().columns[stored.column].type;
  const std::optional<IntegerRange> range = type.is_integer() || type.id == TypeId::kDate
                                                ? ColumnRange(*stored.table, stored.column)
                                                : std::nullopt;
  if (!range) {
    return 1;
  }
  // Multiples of the golden ratio spread evenly, and fall in step with no pattern of keys.
  Column values(type);
  const Int128 width = Int128{range->max} - range->min;
  for (std::size_t index = 0; index < kTriedValues; ++index) {
    const double place = std::fmod(static_cast<double>(index) * std::numbers::phi, 1.0);
    values.Append(static_cast<std::int64_t>(
        range->min + static_cast<Int128>(place * static_cast<double>(width))));
  }
  const RowList passing = Evaluator(MakeAnd(tests), {id}).Select({kTriedValues, {values}});
  // Sparse keys would seem to be rare even if all of them passed.
  const double density =
      DistinctValues(*stored.table, stored.column) / (static_cast<double>(width) + 1);
  return static_cast<double>(passing.size() + 1) / kTriedValues / density;
}

}  // namespace

NarrowedShare NarrowedShareOf(const Plan& plan) {
  std::map<ColumnId, StoredColumn> reached;
  for (const ColumnId id : OutputsOf(plan)) {
    if (const std::optional<StoredColumn> stored = ReachedBy(plan, id)) {
      reached.emplace(id, *stored);
    }
  }
  return [reached = std::move(reached)](const Conditions& tests) {
    std::map<ColumnId, Conditions> by_column;
    for (const ExpressionPtr& test : tests) {
      if (const Layout read = ColumnsOf(*test); read.size() == 1 && reached.contains(read[0])) {
        by_column[read[0]].push_back(test);
      }
    }
    double share = 1;
    for (const auto& [id, own] : by_column) {
      share = std::min(share, PassingShare(own, id, reached.at(id)));
    }
    return share;
  };
}

}  // namespace orrery::planning
