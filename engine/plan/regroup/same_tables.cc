#include "engine/plan/regroup/same_tables.h"

#include <algorithm>

#include "engine/expression/analysis.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "engine/plan/regroup/shapes.h"

namespace orrery::planning {
namespace {

// Conditions are compared pair by pair.
constexpr std::size_t kMaxMatchedConditions = 64;

struct FilteredTables {
  std::vector<ScanNode*> scans;
  Conditions conditions;
};

std::optional<FilteredTables> AsFilteredTables(PlanPtr& plan) {
  const InnerJoins joins(plan);
  FilteredTables tables{{}, joins.conditions};
  for (PlanPtr* input : joins.inputs) {
    Plan* step = input->get();
    if (ScanUnderFilter(*step) == nullptr) {
      return std::nullopt;
    }
    if (const auto* filter = NodeOf<FilterNode>(*step)) {
      AppendConditions(Conjuncts(filter->condition), tables.conditions);
      step = step->inputs[0].get();
    }
    tables.scans.push_back(NodeOf<ScanNode>(*step));
  }
  return tables.conditions.size() <= kMaxMatchedConditions ? std::optional(tables) : std::nullopt;
}

bool IsSameCondition(const Expression& left, const Expression& right) {
  return IsColumnEquality(left) && IsColumnEquality(right) ? ColumnsOf(left) == ColumnsOf(right)
                                                           : SameExpression(left, right);
}

}  // namespace

std::optional<SameTables> SameTables::Of(PlanPtr& whole, PlanPtr& part, ColumnRegistry& columns) {
  std::optional<FilteredTables> outer = AsFilteredTables(whole);
  const std::optional<FilteredTables> inner = AsFilteredTables(part);
  if (!outer || !inner) {
    return std::nullopt;
  }
  SameTables same;
  for (const ScanNode* scan : inner->scans) {
    const auto found = std::ranges::find_if(outer->scans, [&](const ScanNode* other) {
      return other->table == scan->table && other->versions == scan->versions &&
             other->current_time == scan->current_time;
    });
    if (found == outer->scans.end()) {
      return std::nullopt;
    }
    for (const auto& [column, id] : scan->columns) {
      const auto read = std::ranges::find((*found)->columns, column, &ScanColumn::column);
      const bool is_missing = read == (*found)->columns.end();
      const ColumnId own = is_missing ? AddColumnLike(id, columns) : read->id;
      if (is_missing) {
        same.missing_columns.emplace_back(*found, ScanColumn{column, own});
      }
      same.in_whole.emplace(id, ColumnFor(own, columns));
    }
    outer->scans.erase(found);
  }
  same.other_tables.assign(outer->scans.begin(), outer->scans.end());
  same.other_conditions = outer->conditions;
  for (const ExpressionPtr& condition : inner->conditions) {
    const ExpressionPtr wanted = Substitute(condition, same.in_whole);
    const auto is_wanted = [&](const ExpressionPtr& one) { return IsSameCondition(*one, *wanted); };
    if (std::ranges::none_of(outer->conditions, is_wanted)) {
      return std::nullopt;
    }
    std::erase_if(same.other_conditions, is_wanted);
  }
  return same;
}

void SameTables::ReadMissingColumns() const {
  for (const auto& [scan, column] : missing_columns) {
    scan->columns.push_back(column);
  }
}

}  // namespace orrery::planning
