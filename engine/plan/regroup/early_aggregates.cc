#include "engine/plan/regroup/early_aggregates.h"

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/estimator.h"
#include "engine/plan/key_join.h"
#include "engine/plan/regroup/group_sizes.h"
#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/regroup/two_stages.h"

namespace orrery::planning {
namespace {

bool ReadsOnly(const Aggregate& aggregate, const ColumnSet& columns) {
  return columns.Covers(aggregate.filter) &&
         std::ranges::all_of(aggregate.arguments,
                             [&](const auto& one) { return columns.Covers(one); });
}

/// The columns of `rows` that the groups and the join's conditions read, or none if it does not pay
/// to group by them first.
Layout KeysBeforeJoin(const Plan& rows, const AggregateNode& node, const Conditions& conditions,
                      const ColumnRegistry& columns) {
  ColumnSet read;
  read.AddReadBy(conditions);
  for (const NamedExpression& group : node.groups) {
    read.AddReadBy(group.expression);
  }
  const Layout keys = FineGroups(rows, read, columns);
  return !keys.empty() && RowsPerGroup(rows, read) > kMinRowsPerGroup ? keys : Layout{};
}

/// A scalar subquery that filters runs before the star scan, and may spare it whole blocks.
bool IsScalarFilter(const Plan& input, const Conditions& conditions) {
  const ColumnSet columns(OutputsOf(input));
  return MostRows(input) <= 1 &&
         std::ranges::any_of(conditions, [&](const auto& one) { return columns.Touches(one); });
}

}  // namespace

std::optional<TwoStages> StagesAroundJoin(const AggregateNode& node, const ColumnSet& early,
                                          const ColumnSet& others, ColumnRegistry& columns) {
  std::vector<NamedAggregate> split;
  std::vector<NamedAggregate> kept;
  for (const NamedAggregate& named : node.aggregates) {
    if (ReadsOnly(named.aggregate, early)) {
      split.push_back(named);
    } else if (IgnoresRepeats(named.aggregate) && ReadsOnly(named.aggregate, others)) {
      kept.push_back(named);
    } else {
      return std::nullopt;
    }
  }
  std::optional<TwoStages> stages = TwoStages::Of(split, columns);
  if (!stages || !std::ranges::all_of(stages->parts, CannotFail, &NamedAggregate::aggregate)) {
    return std::nullopt;
  }
  stages->kept = std::move(kept);
  return stages;
}

bool AllowForUnmatchedRows(TwoStages& stages, const ColumnSet& early) {
  // An unmatched row has NULL for each part, which is right if the aggregate would pass over it.
  for (std::size_t index = 0; index < stages.parts.size(); ++index) {
    const Aggregate& part = stages.parts[index].aggregate;
    if (part.arguments.empty() && !part.filter) {
      ExpressionPtr& count = stages.merges[index].aggregate.arguments[0];
      count = MakeCoalesce({count, MakeConstant(Value::BigInt(1))}, {});
    } else if (part.arguments.empty() || !IsNullWith(part.arguments[0], early)) {
      return false;
    }
  }
  return true;
}

std::vector<PlanPtr*> TakeLargestStar(InnerJoins& joins, ColumnSet& columns) {
  std::vector<PlanPtr*> star;
  auto next = std::ranges::max_element(joins.inputs, {}, [](const PlanPtr* input) {
    return IsOfTables(**input) ? RowsOfLargestTable(**input) : 0;
  });
  while (next != joins.inputs.end() && IsOfTables(***next)) {
    star.push_back(*next);
    columns.Add(OutputsOf(***next));
    joins.inputs.erase(next);
    next = std::ranges::find_if(joins.inputs, [&](const PlanPtr* input) {
      const ScanNode* scan = ScanUnderFilter(**input);
      return scan != nullptr && FindKeyJoin(*scan, joins.conditions, columns, columns);
    });
  }
  return star;
}

bool AggregateBeforeInnerJoins(PlanPtr& plan, ColumnRegistry& columns) {
  auto* node = NodeOf<AggregateNode>(*plan);
  if (node == nullptr || !InnerJoins::Absorbs(*plan->inputs[0])) {
    return false;
  }
  InnerJoins others(plan->inputs[0]);
  ColumnSet star_columns;
  const std::vector<PlanPtr*> tables = TakeLargestStar(others, star_columns);
  if (tables.empty() || others.inputs.empty() || !IsMovable(*plan)) {
    return false;
  }
  Conditions own =
      TakeIf(others.conditions, [&](const auto& one) { return star_columns.Covers(one); });
  ColumnSet other_columns;
  for (const PlanPtr* input : others.inputs) {
    if (IsScalarFilter(**input, others.conditions)) {
      return false;
    }
    other_columns.Add(OutputsOf(**input));
  }
  const std::optional<TwoStages> stages =
      StagesAroundJoin(*node, star_columns, other_columns, columns);
  if (!stages) {
    return false;
  }
  PlanPtr star;
  for (const PlanPtr* table : tables) {
    AddInnerJoin(star, CopyOf(**table), own);
  }
  const Layout keys = KeysBeforeJoin(*star, *node, others.conditions, columns);
  if (keys.empty()) {
    return false;
  }
  const Substitution renamed = AddFirstStage(star, keys, stages->parts, *node, columns);
  for (ExpressionPtr& condition : others.conditions) {
    condition = Substitute(condition, renamed);
  }
  others.inputs.insert(others.inputs.begin(), &star);
  plan = stages->Merge(std::move(*node), others.Rebuild(), columns);
  return true;
}

bool AggregateBeforeLeftJoin(PlanPtr& plan, ColumnRegistry& columns) {
  auto* node = NodeOf<AggregateNode>(*plan);
  auto* join = node != nullptr ? NodeOf<JoinNode>(*plan->inputs[0]) : nullptr;
  if (join == nullptr || join->kind != JoinKind::kLeft) {
    return false;
  }
  const ColumnSet left_columns(OutputsOf(*plan->inputs[0]->inputs[0]));
  PlanPtr& right = plan->inputs[0]->inputs[1];
  const ColumnSet right_columns(OutputsOf(*right));
  const Conditions on = Conjuncts(join->condition);
  if (!IsOfTables(*right) || MatchesAtMostOnce(*right, on, left_columns) || !IsMovable(*plan)) {
    return false;
  }
  std::optional<TwoStages> stages = StagesAroundJoin(*node, right_columns, left_columns, columns);
  if (!stages || !AllowForUnmatchedRows(*stages, right_columns)) {
    return false;
  }
  const Layout keys = KeysBeforeJoin(*right, *node, on, columns);
  if (keys.empty()) {
    return false;
  }
  join->condition =
      Substitute(join->condition, AddFirstStage(right, keys, stages->parts, *node, columns));
  plan = stages->Merge(std::move(*node), std::move(plan->inputs[0]), columns);
  return true;
}

}  // namespace orrery::planning
