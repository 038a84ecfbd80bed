#include "engine/plan/regroup/shapes.h"

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/logical/plan_visits.h"
#include "engine/operators/join_keys.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

void CollectJoins(PlanPtr& plan, InnerJoins& joins) {
  if (!InnerJoins::Absorbs(*plan)) {
    joins.inputs.push_back(&plan);
    return;
  }
  for (PlanPtr& input : plan->inputs) {
    CollectJoins(input, joins);
  }
  const auto* join = NodeOf<JoinNode>(*plan);
  AppendConditions(
      Conjuncts(join != nullptr ? join->condition : NodeOf<FilterNode>(*plan)->condition),
      joins.conditions);
}

}  // namespace

InnerJoins::InnerJoins(PlanPtr& plan) { CollectJoins(plan, *this); }

bool InnerJoins::Absorbs(const Plan& plan) {
  if (const auto* filter = NodeOf<FilterNode>(plan)) {
    return !filter->is_fence && !IsVolatile(*filter->condition) && Absorbs(*plan.inputs[0]);
  }
  const auto* join = NodeOf<JoinNode>(plan);
  return join != nullptr && join->kind == JoinKind::kInner;
}

PlanPtr InnerJoins::Rebuild() {
  PlanPtr joined;
  for (PlanPtr* input : inputs) {
    if (*input) {
      AddInnerJoin(joined, std::move(*input), conditions);
    }
  }
  return joined;
}

void AddInnerJoin(PlanPtr& joined, PlanPtr input, Conditions& conditions) {
  const bool is_first = !joined;
  joined = is_first ? std::move(input) : PlanOf(JoinNode{}, std::move(joined), std::move(input));
  const ColumnSet columns(OutputsOf(*joined));
  Conditions on = TakeIf(conditions, [&](const ExpressionPtr& one) { return columns.Covers(one); });
  if (is_first) {
    joined = Filtered(std::move(joined), std::move(on));
  } else {
    NodeOf<JoinNode>(*joined)->condition = AllOf(std::move(on));
  }
}

SetNode* UnionAllOf(Plan& plan) {
  auto* set = NodeOf<SetNode>(plan);
  return set != nullptr && set->kind == SetKind::kUnion && set->all && !set->recursion ? set
                                                                                       : nullptr;
}

bool IsOfTables(const Plan& plan) {
  return !AnyStep(plan, [](const Plan& step) {
    return NodeOf<ScanNode>(step) == nullptr && NodeOf<FilterNode>(step) == nullptr &&
           NodeOf<JoinNode>(step) == nullptr && NodeOf<ProjectNode>(step) == nullptr;
  });
}

std::uint64_t RowsOfLargestTable(const Plan& plan) {
  const auto* scan = NodeOf<ScanNode>(plan);
  std::uint64_t rows = scan != nullptr ? scan->table->row_count() : 0;
  for (const PlanPtr& input : plan.inputs) {
    rows = std::max(rows, RowsOfLargestTable(*input));
  }
  return rows;
}

bool IsMovable(Plan& plan) {
  return !IsFence(plan) && NodeOf<LastRoundNode>(plan) == nullptr && !IsVolatileStep(plan) &&
         std::ranges::all_of(plan.inputs, [](const PlanPtr& input) { return IsMovable(*input); });
}

ExpressionPtr ColumnFor(ColumnId id, const ColumnRegistry& columns) {
  return MakeColumn(id, columns[id].type);
}

ColumnId AddColumnLike(ColumnId id, ColumnRegistry& columns) {
  return columns.Add(columns[id].name, columns[id].type);
}

void RenameColumns(Plan& plan, Substitution& renamed, ColumnRegistry& columns) {
  for (const PlanPtr& input : plan.inputs) {
    RenameColumns(*input, renamed, columns);
  }
  VisitStep(plan, [&](ExpressionPtr& expression) { expression = Substitute(expression, renamed); });
  VisitNamedIds(plan, [&](ColumnId& id) { id = renamed.at(id)->column; });
  VisitDefinedIds(plan, [&](ColumnId& id) {
    const ColumnId before = std::exchange(id, AddColumnLike(id, columns));
    renamed[before] = ColumnFor(id, columns);
  });
}

Substitution Renaming(const Layout& from, const Layout& to, const ColumnRegistry& columns) {
  Substitution renaming;
  for (std::size_t index = 0; index < from.size(); ++index) {
    renaming.emplace(from[index], ColumnFor(to[index], columns));
  }
  return renaming;
}

std::vector<NamedExpression> ColumnsAs(const Layout& from, const Layout& to,
                                       const ColumnRegistry& columns) {
  std::vector<NamedExpression> named;
  named.reserve(from.size());
  for (std::size_t index = 0; index < from.size(); ++index) {
    named.push_back({to[index], ColumnFor(from[index], columns)});
  }
  return named;
}

}  // namespace orrery::planning
