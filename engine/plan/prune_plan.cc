#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/plan/key_join.h"
#include "engine/plan/rewrites.h"

namespace orrery::planning {
namespace {

/// Afterwards the plan gives at least the `needed` columns that it gave before.
void Prune(PlanPtr& plan, ColumnSet needed);

template <typename Named>
void KeepNeeded(std::vector<Named>& columns, const ColumnSet& needed) {
  std::erase_if(columns, [&](const Named& column) { return !needed.Has(column.id); });
}

/// Keeps the elements that line up with a needed id.
template <typename T>
void KeepAligned(std::vector<T>& elements, const Layout& ids, const ColumnSet& needed) {
  std::vector<T> kept;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    if (needed.Has(ids[index])) {
      kept.push_back(elements[index]);
    }
  }
  elements = std::move(kept);
}

/// Whether its rows are computed, rather than those of tables that a star could join.
bool IsDerived(const Plan& plan) {
  if (NodeOf<FilterNode>(plan) != nullptr) {
    return IsDerived(*plan.inputs[0]);
  }
  return NodeOf<ScanNode>(plan) == nullptr && NodeOf<JoinNode>(plan) == nullptr;
}

void PruneNode(ScanNode& node, PlanPtr&, ColumnSet& needed) { KeepNeeded(node.columns, needed); }

void PruneNode(ValuesNode& node, PlanPtr&, ColumnSet& needed) {
  node.rows.columns.resize(node.ids.size());
  if (const auto compute = std::exchange(node.compute, nullptr)) {
    for (std::size_t position = 0; position < node.ids.size(); ++position) {
      if (needed.Has(node.ids[position])) {
        node.rows.columns[position] = compute(position);
      }
    }
  }
  KeepAligned(node.rows.columns, node.ids, needed);
  node.ids = needed.Among(node.ids);
}

void PruneNode(LastRoundNode&, PlanPtr&, ColumnSet&) {}

void PruneNode(ExpandNode& node, PlanPtr& plan, ColumnSet& needed) {
  if (node.ordinality && !needed.Has(*node.ordinality)) {
    node.ordinality.reset();
  }
  for (const NamedSet& set : node.sets) {
    needed.AddReadBy(set.call.arguments);
  }
  Prune(plan->inputs[0], std::move(needed));
}

void PruneNode(FilterNode& node, PlanPtr& plan, ColumnSet& needed) {
  needed.AddReadBy(node.condition);
  Prune(plan->inputs[0], std::move(needed));
}

void PruneNode(ProjectNode& node, PlanPtr& plan, ColumnSet& needed) {
  KeepNeeded(node.columns, needed);
  ColumnSet read;
  bool only_passes = true;
  for (const auto& [id, expression] : node.columns) {
    read.AddReadBy(expression);
    only_passes &= expression->kind == ExpressionKind::kColumn && expression->column == id;
  }
  Prune(plan->inputs[0], std::move(read));
  if (only_passes) {
    plan = std::move(plan->inputs[0]);
  }
}

void PruneNode(JoinNode& node, PlanPtr& plan, ColumnSet& needed) {
  const auto right_is_unused = [&] { return !needed.HasAny(AddedColumns(node, *plan->inputs[1])); };
  const auto matches_once = [&] {
    return MatchesAtMostOnce(*plan->inputs[1], Conjuncts(node.condition),
                             ColumnSet(OutputsOf(*plan->inputs[0])));
  };
  const bool adds_only_columns = node.kind == JoinKind::kMark || node.kind == JoinKind::kSingle ||
                                 (node.kind == JoinKind::kLeft && matches_once());
  if (adds_only_columns && right_is_unused()) {
    plan = std::move(plan->inputs[0]);
    Prune(plan, std::move(needed));
    return;
  }
  if (node.kind == JoinKind::kSingle && node.condition && matches_once()) {
    node.kind = JoinKind::kLeft;
  }
  // Either side may be the one that only drops rows. Two swaps leave the join as it was.
  for (int turn = 0; turn < 2 && node.kind == JoinKind::kInner; ++turn) {
    if (node.condition && IsDerived(*plan->inputs[1]) && right_is_unused() && matches_once()) {
      node.kind = JoinKind::kSemi;
    } else {
      std::swap(plan->inputs[0], plan->inputs[1]);
    }
  }
  needed.AddReadBy(node.condition);
  needed.AddReadBy(node.membership);
  Prune(plan->inputs[0], needed);
  Prune(plan->inputs[1], std::move(needed));
}

void PruneNode(AggregateNode& node, PlanPtr& plan, ColumnSet& needed) {
  KeepNeeded(node.aggregates, needed);
  if (node.groups.empty() && node.aggregates.empty() && node.grouping_sets.empty()) {
    plan = PlanOf(ValuesNode{Batch{1}});
    return;
  }
  Prune(plan->inputs[0], ReadByAggregate(node));
}

void PruneNode(SortNode& node, PlanPtr& plan, ColumnSet& needed) {
  for (const SortKey& key : node.keys) {
    needed.Add(key.id);
  }
  Prune(plan->inputs[0], std::move(needed));
}

void PruneNode(LimitNode&, PlanPtr& plan, ColumnSet& needed) {
  Prune(plan->inputs[0], std::move(needed));
}

void PruneNode(SetNode& node, PlanPtr& plan, ColumnSet& needed) {
  if (node.kind == SetKind::kUnion && node.all && !node.recursion) {
    for (Layout& ids : node.input_ids) {
      KeepAligned(ids, node.ids, needed);
    }
    node.ids = needed.Among(node.ids);
  }
  for (std::size_t index = 0; index < plan->inputs.size(); ++index) {
    Prune(plan->inputs[index], ColumnSet(node.input_ids[index]));
  }
}

void PruneNode(WindowNode& node, PlanPtr& plan, ColumnSet& needed) {
  KeepNeeded(node.calls, needed);
  if (node.calls.empty()) {
    plan = std::move(plan->inputs[0]);
    Prune(plan, std::move(needed));
    return;
  }
  AddReadByWindow(node, needed);
  Prune(plan->inputs[0], std::move(needed));
}

void Prune(PlanPtr& plan, ColumnSet needed) {
  std::visit([&](auto& node) { PruneNode(node, plan, needed); }, plan->node);
}

}  // namespace

void PrunePlan(Query& query) { Prune(query.plan, ColumnSet(query.output)); }

}  // namespace orrery::planning
