#include "engine/plan/sequences/sequence_steps.h"

#include <algorithm>
#include <utility>

#include "engine/aggregates/funnel.h"
#include "engine/expression/builders.h"
#include "engine/expression/may_fail.h"
#include "engine/logical/plan_visits.h"
#include "engine/operators/group_table.h"

namespace orrery::planning {
namespace {

bool IsSameValue(const ExpressionPtr& left, const ExpressionPtr& right) {
  return SameExpression(*left, *right);
}

ExpressionList GroupsOf(const AggregateNode& node, const Substitution& computed) {
  ExpressionList groups;
  for (const NamedExpression& group : node.groups) {
    groups.push_back(Substitute(group.expression, computed));
  }
  return groups;
}

/// The time of its funnels, if they have the same and no other aggregate keeps its rows.
ExpressionPtr TimeOfFunnels(const AggregateNode& node) {
  ExpressionPtr time;
  for (const auto& [id, aggregate] : node.aggregates) {
    if (aggregate.is_funnel() && (!time || IsSameValue(time, aggregate.arguments[kFunnelTime]))) {
      time = aggregate.arguments[kFunnelTime];
    } else if (KeepsItsRows(aggregate)) {
      return nullptr;
    }
  }
  return time;
}

bool TakeFunnels(SequenceSteps& steps) {
  const AggregateNode& node = *steps.aggregate;
  const ExpressionPtr time = TimeOfFunnels(node);
  steps.partition = GroupsOf(node, {});
  steps.order = {{time}};
  steps.aggregates_partitions = true;
  return time && !node.groups.empty() && node.grouping_sets.empty();
}

/// DISTINCT ON orders by the keys of its partition too.
WindowNode WithoutIdleKeys(WindowNode window) {
  std::erase_if(window.order, [&](const SortKey& key) {
    return std::ranges::count(window.partition, key.id) > 0;
  });
  return window;
}

bool AreModest(const Substitution& values) {
  return std::ranges::all_of(values, [](const auto& entry) { return IsModest(*entry.second); });
}

/// `node` lies below the projections that `computed` comes from.
void AddComputed(const ProjectNode& node, Substitution& computed) {
  Substitution own;
  for (const auto& [id, value] : node.columns) {
    if (value->kind != ExpressionKind::kColumn || value->column != id) {
      own[id] = value;
    }
  }
  for (auto& [id, value] : computed) {
    value = Substitute(value, own);
  }
  computed.merge(own);
}

/// Empty unless the plan reads one table, and the first column of its sort key. Totals take two
/// passes, and behind joins too few rows may be left to be worth the second.
std::vector<SortKey> OrderOfScan(const Plan& plan) {
  const auto* scan = NodeOf<ScanNode>(NodeOf<FilterNode>(plan) != nullptr ? *plan.inputs[0] : plan);
  if (scan == nullptr) {
    return {};
  }
  const auto first = std::ranges::find_if(
      scan->columns, [&](const ScanColumn& column) { return CanSliceBy(*scan, column.id); });
  return first != scan->columns.end() ? std::vector<SortKey>{{first->id}} : std::vector<SortKey>();
}

bool TakeWindows(std::span<const FilteredWindow> windows, const Plan& input,
                 const ColumnRegistry& columns, SequenceSteps& steps) {
  std::optional<OrientedCalls> oriented = OrientWindows(windows, OrderOfScan(input));
  if (!oriented) {
    return false;
  }
  steps.windows = std::move(*oriented);
  const Substitution& computed = steps.computed;
  ColumnSet results;
  for (const OrientedCall& call : steps.windows.calls) {
    results.Add(call.id);
  }
  if (!AreModest(computed) || std::ranges::any_of(computed, [&](const auto& column) {
        return results.Touches(column.second);
      })) {
    return false;
  }
  const auto value_of = [&](ColumnId id) {
    return Substitute(MakeColumn(id, columns[id].type), computed);
  };
  for (const ColumnId id : windows.front().partition) {
    steps.partition.push_back(value_of(id));
  }
  for (const SortKey& key : steps.windows.order) {
    steps.order.push_back({value_of(key.id), key.order});
  }
  // The keys are computed before any filter, so also for the rows that it drops.
  const auto may_fail = [](const ExpressionPtr& key) { return MayFail(*key); };
  if (std::ranges::any_of(windows, [](const FilteredWindow& window) { return !!window.filter; }) &&
      std::ranges::any_of(steps.order, may_fail, &SequenceKey::value)) {
    return false;
  }
  if (const auto& node = steps.aggregate;
      node && node->grouping_sets.empty() && !node->groups.empty() &&
      std::ranges::none_of(node->aggregates, KeepsItsRows, &NamedAggregate::aggregate)) {
    if (ExpressionList groups = GroupsOf(*node, computed);
        std::ranges::is_permutation(groups, steps.partition, IsSameValue)) {
      steps.partition = std::move(groups);
      steps.aggregates_partitions = true;
    }
  }
  return true;
}

bool MayBeSortedStar(const Plan& plan, const SequenceSteps& steps) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    return steps.FollowsSortKeyOf(*scan);
  }
  return (NodeOf<FilterNode>(plan) != nullptr || NodeOf<JoinNode>(plan) != nullptr) &&
         std::ranges::any_of(plan.inputs,
                             [&](const PlanPtr& input) { return MayBeSortedStar(*input, steps); });
}

}  // namespace

bool SequenceSteps::FollowsSortKeyOf(const ScanNode& scan) const {
  const auto leads = [&](const ExpressionPtr& key) {
    return key->kind == ExpressionKind::kColumn && CanSliceBy(scan, key->column);
  };
  return leads(order.front().value) || std::ranges::any_of(partition, leads);
}

std::optional<FoundSequence> FindSequence(Plan& top, const ColumnRegistry& columns,
                                          const std::function<bool(const Plan&)>& is_shared) {
  FoundSequence found;
  SequenceSteps& steps = found.steps;
  Plan* step = &top;
  bool is_volatile = false;
  const auto can_take = [&](const Plan& plan) { return &plan == &top || !is_shared(plan); };
  const auto is_window = [&](const Plan& plan) {
    return NodeOf<WindowNode>(plan) != nullptr && can_take(plan);
  };
  const auto descend = [&] {
    is_volatile |= IsVolatileStep(*step);
    VisitStep(*step, [&](const ExpressionPtr& value) { found.read.AddReadBy(value); });
    VisitNamedIds(*step, [&](ColumnId id) { found.read.Add(id); });
    found.input = step->inputs.data();
    step = found.input->get();
  };
  if (const auto* node = NodeOf<AggregateNode>(*step)) {
    steps.aggregate = *node;
    descend();
  }
  const auto take_filter = [&]() -> ExpressionPtr {
    const auto* node = NodeOf<FilterNode>(*step);
    if (node == nullptr || node->is_fence || !can_take(*step) || !is_window(*step->inputs[0])) {
      return nullptr;
    }
    descend();
    return node->condition;
  };
  steps.filter = take_filter();
  std::vector<FilteredWindow> windows;
  while (is_window(*step)) {
    windows.insert(windows.begin(), {WithoutIdleKeys(*NodeOf<WindowNode>(*step))});
    descend();
    if (const auto* node = NodeOf<ProjectNode>(*step);
        node != nullptr && can_take(*step) && AreModest(steps.computed)) {
      AddComputed(*node, steps.computed);
      descend();
    }
    windows.front().filter = take_filter();
  }
  const bool fits = windows.empty() ? steps.aggregate && TakeFunnels(steps)
                                    : TakeWindows(windows, *step, columns, steps);
  if (!fits || is_volatile || !MayBeSortedStar(*step, steps)) {
    return std::nullopt;
  }
  found.read.AddReadBy(steps.order.front().value);
  return found;
}

}  // namespace orrery::planning
