#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "engine/plan/rewrites.h"

namespace orrery::planning {
namespace {

/// Whether the steps above can tell how often a row comes.
enum class Repeats { kMatter, kIgnored };

/// Afterwards the plan gives at least the `needed` columns that it gave before.
void Prune(PlanPtr& plan, ColumnSet needed, Repeats repeats = Repeats::kMatter);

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

/// Whether each of its inner joins has an equality of its own, and needs none from further up.
bool IsConnected(const Plan& plan) {
  const auto* join = NodeOf<JoinNode>(plan);
  if (join == nullptr) {
    return NodeOf<FilterNode>(plan) == nullptr || IsConnected(*plan.inputs[0]);
  }
  const auto is_equality = [](const ExpressionPtr& term) { return IsColumnEquality(*term); };
  return IsConnected(*plan.inputs[0]) &&
         (join->kind != JoinKind::kInner ||
          (std::ranges::any_of(Conjuncts(join->condition), is_equality) &&
           IsConnected(*plan.inputs[1])));
}

/// Whether an inner join reaches no table by its key, so that no star loses by a semi join.
bool JoinsManyToMany(const Plan& plan) {
  const Conditions on = Conjuncts(NodeOf<JoinNode>(plan)->condition);
  const ColumnSet columns(OutputsOf(plan));
  return IsConnected(plan) && !AnyStep(plan, [&](const Plan& step) {
           const auto* scan = NodeOf<ScanNode>(step);
           return IsFence(step) || NodeOf<LastRoundNode>(step) != nullptr ||
                  (scan != nullptr && FindKeyJoin(*scan, on, columns, columns));
         });
}

/// Adds the columns of each table whose primary key is among `keys`.
void AddDependentColumns(const Plan& plan, const ColumnSet& keys, ColumnSet& dependent) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    dependent.Add(IsUniqueIn(plan, keys) ? OutputsOf(*scan) : Layout{});
  } else if (NodeOf<FilterNode>(plan) != nullptr || NodeOf<JoinNode>(plan) != nullptr) {
    for (const PlanPtr& input : plan.inputs) {
      AddDependentColumns(*input, keys, dependent);
    }
  }
}

/// Drops the groups that nothing reads and that split no group of the others.
void DropDependentGroups(AggregateNode& node, const Plan& input, const ColumnSet& needed) {
  const auto is_needed = [&](const NamedExpression& group) { return needed.Has(group.id); };
  if (!node.grouping_sets.empty() || std::ranges::all_of(node.groups, is_needed)) {
    return;
  }
  ColumnSet keys;
  for (const NamedExpression& group : node.groups) {
    if (is_needed(group) && group.expression->kind == ExpressionKind::kColumn) {
      keys.Add(group.expression->column);
    }
  }
  ColumnSet dependent;
  AddDependentColumns(input, keys, dependent);
  std::erase_if(node.groups, [&](const NamedExpression& group) {
    return !is_needed(group) && dependent.Touches(group.expression) &&
           dependent.Covers(group.expression) && !IsVolatile(*group.expression);
  });
}

void PruneNode(ScanNode& node, PlanPtr&, ColumnSet& needed, Repeats) {
  KeepNeeded(node.columns, needed);
}

void PruneNode(ValuesNode& node, PlanPtr&, ColumnSet& needed, Repeats) {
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

void PruneNode(LastRoundNode&, PlanPtr&, ColumnSet&, Repeats) {}

void PruneNode(ExpandNode& node, PlanPtr& plan, ColumnSet& needed, Repeats) {
  if (node.ordinality && !needed.Has(*node.ordinality)) {
    node.ordinality.reset();
  }
  for (const NamedSet& set : node.sets) {
    needed.AddReadBy(set.call.arguments);
  }
  Prune(plan->inputs[0], std::move(needed));
}

void PruneNode(FilterNode& node, PlanPtr& plan, ColumnSet& needed, Repeats repeats) {
  needed.AddReadBy(node.condition);
  Prune(plan->inputs[0], std::move(needed), repeats);
}

void PruneNode(ProjectNode& node, PlanPtr& plan, ColumnSet& needed, Repeats repeats) {
  KeepNeeded(node.columns, needed);
  ColumnSet read;
  bool only_passes = true;
  for (const auto& [id, expression] : node.columns) {
    read.AddReadBy(expression);
    only_passes &= expression->kind == ExpressionKind::kColumn && expression->column == id;
  }
  Prune(plan->inputs[0], std::move(read), repeats);
  if (only_passes) {
    plan = std::move(plan->inputs[0]);
  }
}

void PruneNode(JoinNode& node, PlanPtr& plan, ColumnSet& needed, Repeats repeats) {
  const auto right_is_unused = [&] { return !needed.HasAny(AddedColumns(node, *plan->inputs[1])); };
  const auto matches_once = [&] {
    return MatchesAtMostOnce(*plan->inputs[1], Conjuncts(node.condition),
                             ColumnSet(OutputsOf(*plan->inputs[0])));
  };
  const bool adds_only_columns =
      node.kind == JoinKind::kMark || node.kind == JoinKind::kSingle ||
      (node.kind == JoinKind::kLeft && (repeats == Repeats::kIgnored || matches_once()));
  if (adds_only_columns && right_is_unused()) {
    plan = std::move(plan->inputs[0]);
    Prune(plan, std::move(needed), repeats);
    return;
  }
  if (node.kind == JoinKind::kSingle && node.condition && matches_once()) {
    node.kind = JoinKind::kLeft;
  }
  // Either side may be the one that only drops rows. Two swaps leave the join as it was.
  for (int turn = 0; turn < 2 && node.kind == JoinKind::kInner; ++turn) {
    if (node.condition && right_is_unused() &&
        ((IsDerived(*plan->inputs[1]) && matches_once()) ||
         (repeats == Repeats::kIgnored && JoinsManyToMany(*plan)))) {
      node.kind = JoinKind::kSemi;
    } else {
      std::swap(plan->inputs[0], plan->inputs[1]);
    }
  }
  needed.AddReadBy(node.condition);
  needed.AddReadBy(node.membership);
  const bool only_tests =
      node.kind == JoinKind::kSemi || node.kind == JoinKind::kAnti || node.kind == JoinKind::kMark;
  const Repeats on_right = only_tests && !IsVolatileStep(*plan) ? Repeats::kIgnored : repeats;
  Prune(plan->inputs[0], needed, repeats);
  Prune(plan->inputs[1], std::move(needed),
        node.kind == JoinKind::kSingle ? Repeats::kMatter : on_right);
}

void PruneNode(AggregateNode& node, PlanPtr& plan, ColumnSet& needed, Repeats) {
  KeepNeeded(node.aggregates, needed);
  DropDependentGroups(node, *plan->inputs[0], needed);
  if (node.groups.empty() && node.aggregates.empty() && node.grouping_sets.empty()) {
    plan = PlanOf(ValuesNode{Batch{1}});
    return;
  }
  const bool ignores_repeats =
      std::ranges::all_of(node.aggregates, IgnoresRepeats, &NamedAggregate::aggregate);
  Prune(plan->inputs[0], ReadByAggregate(node),
        ignores_repeats && !IsVolatileStep(*plan) ? Repeats::kIgnored : Repeats::kMatter);
}

void PruneNode(SortNode& node, PlanPtr& plan, ColumnSet& needed, Repeats repeats) {
  for (const SortKey& key : node.keys) {
    needed.Add(key.id);
  }
  Prune(plan->inputs[0], std::move(needed), repeats);
}

void PruneNode(LimitNode&, PlanPtr& plan, ColumnSet& needed, Repeats) {
  Prune(plan->inputs[0], std::move(needed));
}

void PruneNode(SetNode& node, PlanPtr& plan, ColumnSet& needed, Repeats repeats) {
  if (node.kind == SetKind::kUnion && node.all && !node.recursion) {
    for (Layout& ids : node.input_ids) {
      KeepAligned(ids, node.ids, needed);
    }
    node.ids = needed.Among(node.ids);
  }
  const bool ignores_repeats =
      !node.recursion &&
      (!node.all || (node.kind == SetKind::kUnion && repeats == Repeats::kIgnored));
  for (std::size_t index = 0; index < plan->inputs.size(); ++index) {
    Prune(plan->inputs[index], ColumnSet(node.input_ids[index]),
          ignores_repeats ? Repeats::kIgnored : Repeats::kMatter);
  }
}

void PruneNode(WindowNode& node, PlanPtr& plan, ColumnSet& needed, Repeats) {
  KeepNeeded(node.calls, needed);
  if (node.calls.empty()) {
    plan = std::move(plan->inputs[0]);
    Prune(plan, std::move(needed));
    return;
  }
  AddReadByWindow(node, needed);
  Prune(plan->inputs[0], std::move(needed));
}

void Prune(PlanPtr& plan, ColumnSet needed, Repeats repeats) {
  if (repeats == Repeats::kIgnored && IsVolatileStep(*plan)) {
    repeats = Repeats::kMatter;
  }
  std::visit([&](auto& node) { PruneNode(node, plan, needed, repeats); }, plan->node);
}

}  // namespace

void PrunePlan(Query& query) { Prune(query.plan, ColumnSet(query.output)); }

}  // namespace orrery::planning
