#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/operators/expand.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/rewrites.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

/// A plan, and how to compute from its columns those that the steps above it expect.
struct FlatPlan {
  PlanPtr plan;
  Substitution pending;
};

/// Takes a sort off the top of a plan, looking through projections and filters.
void DropTopSort(PlanPtr& plan) {
  if (NodeOf<SortNode>(*plan) != nullptr) {
    plan = std::move(plan->inputs[0]);
    DropTopSort(plan);
  } else if (NodeOf<ProjectNode>(*plan) != nullptr || NodeOf<FilterNode>(*plan) != nullptr) {
    DropTopSort(plan->inputs[0]);
  }
}

const SortNode* TopSort(const Plan& plan) {
  const bool keeps_order =
      NodeOf<FilterNode>(plan) != nullptr || NodeOf<LimitNode>(plan) != nullptr;
  return keeps_order ? TopSort(*plan.inputs[0]) : NodeOf<SortNode>(plan);
}

bool SeesRowOrder(const NamedAggregate& named) { return named.aggregate.sees_row_order(); }

class Flattener {
 public:
  explicit Flattener(ColumnRegistry& columns) : columns_(columns) {}

  /// A plan that gives exactly `ids`.
  PlanPtr FlattenTo(PlanPtr plan, const Layout& ids) {
    FlatPlan flat = Flatten(std::move(plan));
    ProjectNode project;
    ColumnSet seen;
    for (const ColumnId id : ids) {
      if (!seen.Has(id)) {
        project.columns.push_back({id, Substitute(ColumnOf(id), flat.pending)});
        seen.Add(id);
      }
    }
    return PlanOf(std::move(project), std::move(flat.plan));
  }

 private:
  ExpressionPtr ColumnOf(ColumnId id) const { return MakeColumn(id, columns_[id].type); }

  FlatPlan Flatten(PlanPtr plan) {
    return std::visit([&](auto& node) { return Visit(node, plan); }, plan->node);
  }

  /// Flattens the plan's input, and returns what is pending there.
  Substitution FlattenInput(Plan& plan) {
    FlatPlan input = Flatten(std::move(plan.inputs[0]));
    plan.inputs[0] = std::move(input.plan);
    return std::move(input.pending);
  }

  /// Computes the pending columns that `wanted` accepts on top of the plan.
  template <typename Predicate>
  void Materialize(PlanPtr& plan, Substitution& pending, const Predicate& wanted) const {
    ProjectNode project;
    for (const auto& [id, expression] : pending) {
      if (wanted(id, expression)) {
        project.columns.push_back({id, expression});
      }
    }
    if (project.columns.empty()) {
      return;
    }
    std::ranges::sort(project.columns, {}, &NamedExpression::id);
    for (const NamedExpression& column : project.columns) {
      pending.erase(column.id);
    }
    for (const ColumnId id : OutputsOf(*plan)) {
      project.columns.push_back({id, ColumnOf(id)});
    }
    plan = PlanOf(std::move(project), std::move(plan));
  }

  /// Makes each key a column of the plan.
  void MaterializeKeys(PlanPtr& plan, Substitution& pending,
                       const std::vector<ColumnId*>& keys) const {
    ColumnSet computed;
    for (ColumnId* key : keys) {
      const auto found = pending.find(*key);
      if (found != pending.end() && found->second->kind == ExpressionKind::kColumn) {
        *key = found->second->column;
      } else {
        computed.Add(*key);
      }
    }
    Materialize(plan, pending, [&](ColumnId id, const auto&) { return computed.Has(id); });
  }

  /// A new column of the plan that is never NULL, or null if no primary key offers one.
  ExpressionPtr AddKeyColumn(Plan& plan) const {
    const auto* join = NodeOf<JoinNode>(plan);
    if (NodeOf<FilterNode>(plan) != nullptr || (join != nullptr && join->kind != JoinKind::kFull)) {
      return AddKeyColumn(*plan.inputs[0]);
    }
    auto* scan = NodeOf<ScanNode>(plan);
    if (scan == nullptr || scan->table->definition().primary_key.empty()) {
      return nullptr;
    }
    const TableDefinition& table = scan->table->definition();
    const ColumnDefinition& key = table.columns[table.primary_key.front()];
    scan->columns.push_back({table.primary_key.front(), columns_.Add(key.name, key.type)});
    return ColumnOf(scan->columns.back().id);
  }

  /// An unmatched row has NULL in every column of the other side, computed or not.
  void PrepareForNulls(FlatPlan& side) const {
    const ColumnSet outputs(OutputsOf(*side.plan));
    const auto needs_care = [&](ColumnId, const ExpressionPtr& expression) {
      return !IsNullWith(expression, outputs);
    };
    const ExpressionPtr key = side.pending.empty() ? nullptr : AddKeyColumn(*side.plan);
    if (!key) {
      Materialize(side.plan, side.pending, needs_care);
      return;
    }
    for (auto& [id, expression] : side.pending) {
      if (needs_care(id, expression)) {
        expression = MakeCase({{MakeNot(MakeIsNull(key)), expression}}, nullptr, {});
      }
    }
  }

  /// States the order of a series that is long enough for workers to share.
  void SortSharedSet(PlanPtr& plan) const {
    if (NodeOf<FilterNode>(*plan) != nullptr) {
      return SortSharedSet(plan->inputs[0]);
    }
    auto* expand = NodeOf<ExpandNode>(*plan);
    if (expand != nullptr && IsOneRow(*plan->inputs[0]) && SharesOfSet(*expand) > 1) {
      if (!expand->ordinality) {
        expand->ordinality = columns_.Add("ordinality", kBigIntType);
      }
      plan = PlanOf(SortNode{{{*expand->ordinality}}}, std::move(plan));
    }
  }

  template <typename Source>
  FlatPlan Visit(Source&, PlanPtr& plan) {
    return {std::move(plan)};
  }

  FlatPlan Visit(FilterNode& node, PlanPtr& plan) {
    Substitution pending = FlattenInput(*plan);
    node.condition = Substitute(node.condition, pending);
    return {std::move(plan), std::move(pending)};
  }

  FlatPlan Visit(ProjectNode& node, PlanPtr& plan) {
    FlatPlan input = Flatten(std::move(plan->inputs[0]));
    Substitution pending;
    for (const auto& [id, written] : node.columns) {
      ExpressionPtr expression = Substitute(written, input.pending);
      if (expression->kind != ExpressionKind::kColumn || expression->column != id) {
        pending.emplace(id, std::move(expression));
      }
    }
    Materialize(input.plan, pending, [](ColumnId, const ExpressionPtr& expression) {
      return !IsModest(*expression) || IsVolatile(*expression);
    });
    return {std::move(input.plan), std::move(pending)};
  }

  FlatPlan Visit(JoinNode& node, PlanPtr& plan) {
    std::ranges::for_each(plan->inputs, DropTopSort);
    FlatPlan left = Flatten(std::move(plan->inputs[0]));
    FlatPlan right = Flatten(std::move(plan->inputs[1]));
    // The join's own condition sees only rows that exist.
    for (const FlatPlan* side : {&left, &right}) {
      node.condition = Substitute(node.condition, side->pending);
      node.membership = Substitute(node.membership, side->pending);
    }
    if (node.kind == JoinKind::kFull) {
      PrepareForNulls(left);
    }
    if (node.kind == JoinKind::kFull || node.kind == JoinKind::kLeft ||
        node.kind == JoinKind::kSingle) {
      PrepareForNulls(right);
    }
    left.pending.merge(right.pending);
    plan->inputs[0] = std::move(left.plan);
    plan->inputs[1] = std::move(right.plan);
    return {std::move(plan), std::move(left.pending)};
  }

  FlatPlan Visit(AggregateNode& node, PlanPtr& plan) {
    if (std::ranges::none_of(node.aggregates, SeesRowOrder)) {
      DropTopSort(plan->inputs[0]);
    }
    const Substitution pending = FlattenInput(*plan);
    for (ExpressionPtr* expression : ExpressionsOf(node)) {
      *expression = Substitute(*expression, pending);
    }
    // Workers share the rows out, so an aggregate that sees their order must restore it itself.
    if (std::ranges::any_of(node.aggregates, SeesRowOrder)) {
      SortSharedSet(plan->inputs[0]);
    }
    if (const SortNode* sort = TopSort(*plan->inputs[0])) {
      for (NamedAggregate& named : node.aggregates) {
        for (const SortKey& key : SeesRowOrder(named) ? sort->keys : std::vector<SortKey>{}) {
          named.aggregate.arguments.push_back(ColumnOf(key.id));
          named.aggregate.order.push_back(key.order);
        }
      }
      DropTopSort(plan->inputs[0]);
    }
    return {std::move(plan)};
  }

  FlatPlan Visit(SortNode& node, PlanPtr& plan) {
    Substitution pending = FlattenInput(*plan);
    std::vector<ColumnId*> keys(node.keys.size());
    std::ranges::transform(node.keys, keys.begin(), [](SortKey& key) { return &key.id; });
    MaterializeKeys(plan->inputs[0], pending, keys);
    return {std::move(plan), std::move(pending)};
  }

  FlatPlan Visit(ExpandNode& node, PlanPtr& plan) {
    Substitution pending = FlattenInput(*plan);
    for (NamedSet& set : node.sets) {
      for (ExpressionPtr& argument : set.call.arguments) {
        argument = Substitute(argument, pending);
      }
    }
    return {std::move(plan), std::move(pending)};
  }

  FlatPlan Visit(LimitNode&, PlanPtr& plan) {
    Substitution pending = FlattenInput(*plan);
    return {std::move(plan), std::move(pending)};
  }

  FlatPlan Visit(SetNode& node, PlanPtr& plan) {
    for (std::size_t index = 0; index < plan->inputs.size(); ++index) {
      plan->inputs[index] = FlattenTo(std::move(plan->inputs[index]), node.input_ids[index]);
    }
    return {std::move(plan)};
  }

  FlatPlan Visit(WindowNode& node, PlanPtr& plan) {
    Substitution pending = FlattenInput(*plan);
    std::vector<ColumnId*> keys;
    keys.reserve(node.partition.size() + node.order.size());
    for (ColumnId& id : node.partition) {
      keys.push_back(&id);
    }
    for (SortKey& key : node.order) {
      keys.push_back(&key.id);
    }
    MaterializeKeys(plan->inputs[0], pending, keys);
    for (ExpressionPtr* expression : ExpressionsOf(node)) {
      *expression = Substitute(*expression, pending);
    }
    return {std::move(plan), std::move(pending)};
  }

  ColumnRegistry& columns_;
};

}  // namespace

void FlattenProjections(Query& query) {
  query.plan = Flattener(query.columns).FlattenTo(std::move(query.plan), query.output);
}

}  // namespace orrery::planning
