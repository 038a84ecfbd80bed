#include "engine/plan/rollups/served_plan.h"

#include <algorithm>
#include <utility>

#include "engine/plan/regroup/shapes.h"
#include "engine/plan/rollups/parts.h"

// With facts to scan, the plan has two stages:
//
//   Project: the results, from the merged parts
//     Aggregate: merges the parts
//       Union all
//         Aggregate of the rollup's rows
//         Aggregate of the uncovered facts
//         Aggregate of the covered facts in the ragged ends

namespace orrery::planning {
namespace {

/// Has the first scan that is like `original` read another table.
bool ReplaceTable(Plan& plan, const ScanNode& original, const Table& table) {
  auto* scan = NodeOf<ScanNode>(plan);
  if (scan != nullptr && scan->table == original.table && OutputsOf(*scan) == OutputsOf(original)) {
    scan->table = &table;
    return true;
  }
  return std::ranges::any_of(plan.inputs,
                             [&](PlanPtr& input) { return ReplaceTable(*input, original, table); });
}

/// Gives the columns `ids`, like which each branch has its own.
PlanPtr UnionOfBranches(std::vector<PlanPtr> branches, Layout& ids, ColumnRegistry& columns) {
  SetNode set{.all = true};
  for (const PlanPtr& branch : branches) {
    Substitution renamed;
    RenameColumns(*branch, renamed, columns);
    set.input_ids.push_back(ids = OutputsOf(*branch));
  }
  if (branches.size() == 1) {
    return std::move(branches[0]);
  }
  std::ranges::transform(ids, ids.begin(), [&](ColumnId id) { return AddColumnLike(id, columns); });
  set.ids = ids;
  return std::make_unique<Plan>(Plan{std::move(set), std::move(branches)});
}

}  // namespace

PlanPtr ServedPlan(const Plan& step, const StarQuestion& question, RollupMatch match,
                   const Table& rows, std::span<const ScannedFacts> scanned,
                   ColumnRegistry& columns) {
  Plan* first = match.rows.get();
  while (!first->inputs.empty()) {
    first = first->inputs[0].get();
  }
  NodeOf<ScanNode>(*first)->table = &rows;

  const AggregateNode& original = *NodeOf<AggregateNode>(step);
  AggregateNode last = std::move(match.node);
  PlanPtr input = std::move(match.rows);
  if (!scanned.empty() || !question.kept.empty()) {
    std::vector<PlanPtr> branches;
    branches.push_back(PlanOf(std::exchange(last, {}), std::move(input)));
    for (const auto& [facts, condition] : scanned) {
      PlanPtr copy = CopyOf(*step.inputs[0]);
      ReplaceTable(*copy, question.tables[0].scan, *facts);
      branches.push_back(
          PlanOf(AggregateNode{question.groups, question.parts},
                 Filtered(std::move(copy), condition ? Conditions{condition} : Conditions{})));
    }
    Layout ids;
    input = UnionOfBranches(std::move(branches), ids, columns);
    auto id = ids.begin();
    for (const NamedExpression& group : original.groups) {
      last.groups.push_back({group.id, ColumnFor(*id++, columns)});
    }
    for (NamedAggregate kept : question.kept) {
      kept.aggregate.arguments = {ColumnFor(*id++, columns)};
      last.aggregates.push_back(std::move(kept));
    }
    for (const NamedAggregate& part : question.parts) {
      last.aggregates.push_back({part.id, MergeOf(part.aggregate, ColumnFor(*id++, columns))});
    }
  }
  last.grouping_sets = original.grouping_sets;
  last.set_number = original.set_number;

  ProjectNode project{question.results};
  for (const ColumnId id : OutputsOf(step)) {
    if (std::ranges::count(question.results, id, &NamedExpression::id) == 0) {
      project.columns.push_back({id, ColumnFor(id, columns)});
    }
  }
  return PlanOf(std::move(project), PlanOf(std::move(last), std::move(input)));
}

}  // namespace orrery::planning
