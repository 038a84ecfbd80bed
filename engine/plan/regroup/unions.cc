#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/logical/plan_visits.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/key_join.h"
#include "engine/plan/regroup/group_sizes.h"
#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/regroup/two_stages.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

// Each branch folds the dimension's filters and groups anew.
constexpr std::size_t kMaxJoinedBranches = 16;

bool HasNoRows(const Plan& plan) {
  const auto* values = NodeOf<ValuesNode>(plan);
  return values != nullptr ? values->rows.row_count == 0
                           : NodeOf<ProjectNode>(plan) != nullptr && HasNoRows(*plan.inputs[0]);
}

/// Whether the plan gives the column as a table stores it, so that a star could join by it.
bool IsStoredColumn(Plan& plan, ColumnId id) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    return TableColumnOf(*scan, id).has_value();
  }
  if (const auto* project = NodeOf<ProjectNode>(plan)) {
    const auto found = std::ranges::find(project->columns, id, &NamedExpression::id);
    return found != project->columns.end() && found->expression->kind == ExpressionKind::kColumn &&
           IsStoredColumn(*plan.inputs[0], found->expression->column);
  }
  if (const SetNode* set = UnionAllOf(plan)) {
    const std::size_t position = std::ranges::find(set->ids, id) - set->ids.begin();
    bool is_stored = position < set->ids.size();
    for (std::size_t branch = 0; is_stored && branch < plan.inputs.size(); ++branch) {
      is_stored = IsStoredColumn(*plan.inputs[branch], set->input_ids[branch][position]);
    }
    return is_stored;
  }
  return (NodeOf<FilterNode>(plan) != nullptr || NodeOf<JoinNode>(plan) != nullptr) &&
         std::ranges::any_of(plan.inputs,
                             [&](const PlanPtr& input) { return IsStoredColumn(*input, id); });
}

/// Whether `other` is a dimension that the conditions reach by its key from each branch of `rows`.
bool JoinsEveryBranch(Plan& rows, const Plan& other, const Conditions& conditions) {
  const ScanNode* scan = ScanUnderFilter(other);
  if (UnionAllOf(rows) == nullptr || rows.inputs.size() > kMaxJoinedBranches || scan == nullptr ||
      !scan->table->definition().is_resident()) {
    return false;
  }
  const ColumnSet columns(OutputsOf(rows));
  const std::optional<KeyJoin> join = FindKeyJoin(*scan, conditions, columns, columns);
  return join &&
         std::ranges::all_of(join->key, [&](ColumnId id) { return IsStoredColumn(rows, id); });
}

/// Afterwards the union also gives the columns that the join adds.
void JoinToEachBranch(Plan& rows, const Plan& dimension, const JoinNode& join,
                      ColumnRegistry& columns) {
  SetNode& set = *UnionAllOf(rows);
  const Layout added = AddedColumns(join, dimension);
  for (std::size_t branch = 0; branch < rows.inputs.size(); ++branch) {
    Substitution renamed = Renaming(set.ids, set.input_ids[branch], columns);
    PlanPtr copy = CopyOf(dimension);
    VisitDefinedIds(copy->inputs.empty() ? *copy : *copy->inputs[0], [&](ColumnId& id) {
      const ColumnId original = std::exchange(id, AddColumnLike(id, columns));
      renamed.emplace(original, ColumnFor(id, columns));
    });
    for (const ColumnId id : added) {
      set.input_ids[branch].push_back(renamed.at(id)->column);
    }
    VisitStep(*copy, [&](ExpressionPtr& condition) { condition = Substitute(condition, renamed); });
    rows.inputs[branch] = PlanOf(JoinNode{join.kind, Substitute(join.condition, renamed)},
                                 std::move(rows.inputs[branch]), std::move(copy));
  }
  set.ids.insert(set.ids.end(), added.begin(), added.end());
}

bool InnerJoinWithinBranches(PlanPtr& plan, ColumnRegistry& columns) {
  InnerJoins joins(plan);
  const auto is_union = [](const PlanPtr* input) { return UnionAllOf(**input) != nullptr; };
  if (std::ranges::none_of(joins.inputs, is_union) || !IsMovable(*plan)) {
    return false;
  }
  bool changed = false;
  const auto try_to_join = [&](Plan& rows, PlanPtr& other) {
    if (!other || !JoinsEveryBranch(rows, *other, joins.conditions)) {
      return false;
    }
    ColumnSet both(OutputsOf(rows));
    both.Add(OutputsOf(*other));
    Conditions on = TakeIf(joins.conditions, [&](const auto& one) { return both.Covers(one); });
    JoinToEachBranch(rows, *std::exchange(other, nullptr), {.condition = AllOf(std::move(on))},
                     columns);
    return true;
  };
  for (PlanPtr* rows : joins.inputs) {
    while (*rows && is_union(rows) && std::ranges::any_of(joins.inputs, [&](PlanPtr* other) {
      return try_to_join(**rows, *other);
    })) {
      changed = true;
    }
  }
  if (changed) {
    plan = joins.Rebuild();
  }
  return changed;
}

bool OuterJoinWithinBranches(PlanPtr& plan, ColumnRegistry& columns) {
  const auto* join = NodeOf<JoinNode>(*plan);
  if (join == nullptr ||
      (join->kind != JoinKind::kLeft && join->kind != JoinKind::kSemi &&
       join->kind != JoinKind::kAnti) ||
      !JoinsEveryBranch(*plan->inputs[0], *plan->inputs[1], Conjuncts(join->condition)) ||
      !IsMovable(*plan)) {
    return false;
  }
  JoinToEachBranch(*plan->inputs[0], *plan->inputs[1], *join, columns);
  plan = std::move(plan->inputs[0]);
  return true;
}

}  // namespace

bool DropEmptyBranches(PlanPtr& plan, ColumnRegistry& columns) {
  SetNode* set = UnionAllOf(*plan);
  if (set == nullptr) {
    return false;
  }
  const std::size_t branch_count = plan->inputs.size();
  for (auto branch = std::ssize(plan->inputs) - 1; branch >= 0 && plan->inputs.size() > 1;
       --branch) {
    if (HasNoRows(*plan->inputs[branch])) {
      plan->inputs.erase(plan->inputs.begin() + branch);
      set->input_ids.erase(set->input_ids.begin() + branch);
    }
  }
  if (plan->inputs.size() == 1) {
    plan->node = ProjectNode{ColumnsAs(set->input_ids[0], set->ids, columns)};
  }
  return plan->inputs.size() < branch_count;
}

bool JoinWithinBranches(PlanPtr& plan, ColumnRegistry& columns) {
  return InnerJoins::Absorbs(*plan) ? InnerJoinWithinBranches(plan, columns)
                                    : OuterJoinWithinBranches(plan, columns);
}

bool AggregateWithinBranches(PlanPtr& plan, ColumnRegistry& columns) {
  auto* node = NodeOf<AggregateNode>(*plan);
  SetNode* set = node != nullptr ? UnionAllOf(*plan->inputs[0]) : nullptr;
  if (set == nullptr || (node->groups.empty() && node->aggregates.empty()) || !IsMovable(*plan)) {
    return false;
  }
  std::vector<PlanPtr>& branches = plan->inputs[0]->inputs;
  std::vector<Substitution> renamings;
  bool pays = false;
  for (std::size_t branch = 0; branch < branches.size(); ++branch) {
    renamings.push_back(Renaming(set->ids, set->input_ids[branch], columns));
    ColumnSet read;
    for (const NamedExpression& group : node->groups) {
      read.AddReadBy(Substitute(group.expression, renamings.back()));
    }
    pays = pays || (IsOfTables(*branches[branch]) &&
                    RowsPerGroup(*branches[branch], read) > kMinRowsPerGroup);
  }
  const std::optional<TwoStages> stages =
      pays ? TwoStages::Of(node->aggregates, columns) : std::nullopt;
  if (!stages) {
    return false;
  }
  AggregateNode first{node->groups, stages->parts};
  for (std::size_t index = 0; index < first.groups.size(); ++index) {
    first.groups[index].id = AddColumnLike(first.groups[index].id, columns);
    node->groups[index].expression = ColumnFor(first.groups[index].id, columns);
  }
  set->ids = OutputsOf(*PlanOf(first));
  for (std::size_t branch = 0; branch < branches.size(); ++branch) {
    branches[branch] = PlanOf(first, std::move(branches[branch]));
    VisitStep(*branches[branch],
              [&](ExpressionPtr& value) { value = Substitute(value, renamings[branch]); });
    VisitDefinedIds(*branches[branch], [&](ColumnId& id) { id = AddColumnLike(id, columns); });
    set->input_ids[branch] = OutputsOf(*branches[branch]);
  }
  plan = stages->Merge(std::move(*node), std::move(plan->inputs[0]), columns);
  return true;
}

}  // namespace orrery::planning
