#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/logical/plan_visits.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/estimator.h"
#include "engine/plan/key_join.h"
#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/same_tables.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/regroup/two_stages.h"

namespace orrery::planning {
namespace {

// A window spends about as much on a row as a scan does on this many that it rejects.
constexpr double kScannedRowsPerWindowRow = 200;

bool IsPlainGrouping(const AggregateNode* node) {
  return node != nullptr && !node->groups.empty() && node->grouping_sets.empty();
}

bool CanBeWindow(const NamedAggregate& named) {
  using enum AggregateKind;
  return !named.aggregate.collects_rows() && named.aggregate.Is(kCount, kSum, kAverage, kMin, kMax);
}

bool AreEquated(const Conditions& conditions, ColumnId left, ColumnId right) {
  const Layout both{std::min(left, right), std::max(left, right)};
  return std::ranges::any_of(conditions, [&](const ExpressionPtr& condition) {
    return IsColumnEquality(*condition) && ColumnsOf(*condition) == both;
  });
}

/// Whether what only the outer query has keeps all or none of the rows with one key, each once.
bool TakesWholeGroups(const SameTables& same, const Layout& keys) {
  ColumnSet decided(keys);
  std::vector<const ScanNode*> tables = same.other_tables;
  const auto take_if_reached = [&](const ScanNode* scan) {
    const bool is_reached = FindKeyJoin(*scan, same.other_conditions, decided, decided).has_value();
    decided.Add(is_reached ? OutputsOf(*scan) : Layout{});
    return is_reached;
  };
  while (std::erase_if(tables, take_if_reached) > 0) {
  }
  return tables.empty() && std::ranges::all_of(same.other_conditions, [&](const auto& one) {
           return decided.Covers(one);
         });
}

/// The outer query's column for each group, if the join matches each row with its own group.
std::optional<Layout> OwnGroupKeys(const AggregateNode& node, const SameTables& same,
                                   const Conditions& on, const Layout& outer) {
  Layout keys;
  for (const auto& [group, expression] : node.groups) {
    if (expression->kind != ExpressionKind::kColumn || IsAmbiguousAsKey(expression->type)) {
      return std::nullopt;
    }
    const ColumnId key = same.in_whole.at(expression->column)->column;
    if (std::ranges::none_of(outer, [&](ColumnId id) {
          return AreEquated(on, id, group) &&
                 (id == key || AreEquated(same.other_conditions, id, key));
        })) {
      return std::nullopt;
    }
    keys.push_back(key);
  }
  return keys;
}

}  // namespace

bool GroupsAsWindow(PlanPtr& plan, ColumnRegistry& columns) {
  const auto* join = NodeOf<JoinNode>(*plan);
  if (join == nullptr || (join->kind != JoinKind::kInner && join->kind != JoinKind::kSemi)) {
    return false;
  }
  PlanPtr& rows = plan->inputs[0];
  const auto* node = NodeOf<AggregateNode>(*plan->inputs[1]);
  if (!IsPlainGrouping(node) || node->aggregates.empty() ||
      !std::ranges::all_of(node->aggregates, CanBeWindow)) {
    return false;
  }
  const auto same = SameTables::Of(rows, plan->inputs[1]->inputs[0], columns);
  const Conditions on = Conjuncts(join->condition);
  const std::optional<Layout> keys =
      same ? OwnGroupKeys(*node, *same, on, OutputsOf(*rows)) : std::nullopt;
  if (!keys || !TakesWholeGroups(*same, *keys) || !IsMovable(*plan) ||
      Estimator(*rows).Rows(*rows) * kScannedRowsPerWindowRow >
          static_cast<double>(RowsOfLargestTable(*rows))) {
    return false;
  }
  same->ReadMissingColumns();
  WindowNode window{.partition = *keys};
  for (auto [id, aggregate] : node->aggregates) {
    VisitAggregate(aggregate,
                   [&](ExpressionPtr& part) { part = Substitute(part, same->in_whole); });
    window.calls.push_back({id, std::move(aggregate)});
  }
  PlanPtr windowed = PlanOf(std::move(window), std::move(rows));
  const Layout passed = OutputsOf(*windowed);
  ProjectNode project{ColumnsAs(passed, passed, columns)};
  for (std::size_t index = 0; index < keys->size(); ++index) {
    project.columns.push_back({node->groups[index].id, ColumnFor((*keys)[index], columns)});
  }
  plan = Filtered(PlanOf(std::move(project), std::move(windowed)), on);
  return true;
}

bool TotalFromGroups(PlanPtr& plan, ColumnRegistry& columns) {
  if (NodeOf<JoinNode>(*plan) == nullptr) {
    return false;
  }
  Plan& grouped = *plan->inputs[0];
  PlanPtr& total = plan->inputs[1];
  auto* node = NodeOf<AggregateNode>(*total);
  if (!IsPlainGrouping(NodeOf<AggregateNode>(grouped)) || node == nullptr ||
      !node->groups.empty() || !node->grouping_sets.empty()) {
    return false;
  }
  const auto same = SameTables::Of(grouped.inputs[0], total->inputs[0], columns);
  if (!same || !same->other_tables.empty() || !same->other_conditions.empty() ||
      !IsMovable(*plan)) {
    return false;
  }
  std::optional<TwoStages> stages = TwoStages::Of(node->aggregates, columns);
  if (!stages) {
    return false;
  }
  same->ReadMissingColumns();
  PlanPtr groups = CopyOf(grouped);
  NodeOf<AggregateNode>(*groups)->aggregates.clear();
  Substitution renamed;
  RenameColumns(*groups, renamed, columns);
  for (NamedAggregate part : stages->parts) {
    VisitAggregate(part.aggregate, [&](ExpressionPtr& value) {
      value = Substitute(Substitute(value, same->in_whole), renamed);
    });
    NodeOf<AggregateNode>(*groups)->aggregates.push_back(std::move(part));
  }
  total = stages->Merge(std::move(*node), std::move(groups), columns);
  return true;
}

}  // namespace orrery::planning
