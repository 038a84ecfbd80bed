#include "engine/bind/decorrelate.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/plan_steps.h"
#include "engine/bind/table_function.h"
#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/expression/json_comparison.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

ExpressionPtr ZeroOf(Type type) {
  return MakeConstant(VisitPhysical(type, [&]<typename T>() { return Value::Of(type, T{}); }));
}

ExpressionPtr Reinterpreted(ExpressionPtr value, Type type) {
  if (value->type == type) {
    return value;
  }
  const auto retype = [](const Call& call) {
    return call.arguments[0].Expanded(call.rows).WithType(call.type);
  };
  return FoldCall({"reinterpret", retype}, {std::move(value)}, type);
}

/// A subquery can tell equal values apart, such as jsonb's 1.0 and 1.00, so a domain holds them in
/// a type that compares their very bytes.
ExpressionPtr AsHeldInDomain(ExpressionPtr value) {
  const Type type = value->type;
  return ComparedType(type).has_synonyms()
             ? Reinterpreted(std::move(value), type.holds_views() ? kByteaType : kUuidType)
             : value;
}

/// `expression`, reading a domain's `columns` in place of the host's.
ExpressionPtr OverDomain(const Binding& binding, const ExpressionPtr& expression,
                         Substitutes columns) {
  for (auto& [id, held] : columns) {
    held = Reinterpreted(held, binding.columns[id].type);
  }
  return Substitute(expression, columns);
}

/// The least part of `plan` that has every value of `columns`. It skips the joins of earlier
/// subqueries, or each copy would hold all the copies before it.
const Plan& SourceOf(const Plan& plan, const std::set<ColumnId>& columns) {
  const auto* join = std::get_if<JoinNode>(&plan.node);
  const bool keeps_left_rows =
      std::holds_alternative<ProjectNode>(plan.node) ||
      (join != nullptr && join->kind != JoinKind::kInner && join->kind != JoinKind::kFull);
  if (keeps_left_rows && std::ranges::includes(OutputSet(*plan.inputs[0]), columns)) {
    return SourceOf(*plan.inputs[0], columns);
  }
  return plan;  // NOLINT(bugprone-return-const-ref-from-parameter): no plan is a temporary.
}

/// The least part of `plan` that has `columns`, and of whose rows `plan` repeats none.
PlanPtr& BelowSubqueries(PlanPtr& plan, const std::set<ColumnId>& columns) {
  const auto* join = std::get_if<JoinNode>(&plan->node);
  const bool may_repeat = join == nullptr || join->kind == JoinKind::kInner ||
                          join->kind == JoinKind::kLeft || join->kind == JoinKind::kFull;
  return !may_repeat && std::ranges::includes(OutputSet(*plan->inputs[0]), columns)
             ? BelowSubqueries(plan->inputs[0], columns)
             : plan;
}

bool IsVolatileStep(Plan& step) {
  bool is_volatile = false;
  VisitStep(step, [&](ExpressionPtr& part) { is_volatile = is_volatile || IsVolatile(*part); });
  return is_volatile;
}

}  // namespace

bool Decorrelator::HasVolatileCorrelatedStep(Plan& plan) const {
  return (IsVolatileStep(plan) && IsCorrelated(plan)) ||
         std::ranges::any_of(
             plan.inputs, [&](const PlanPtr& input) { return HasVolatileCorrelatedStep(*input); });
}

ExpressionList Decorrelator::Lift(PlanPtr& plan) {
  if (HasVolatileCorrelatedStep(*plan)) {
    TellHostRowsApart(*plan);
  }
  return LiftStep(plan);
}

/// Host rows that agree share their subquery's rows, but each needs its own random values.
void Decorrelator::TellHostRowsApart(Plan& plan) {
  VisitAllSteps(plan, [&](ExpressionPtr& part) { CollectOuter(*part, identity_); });
  ExpressionList held;
  for (const ColumnId id : identity_) {
    held.push_back(AsHeldInDomain(binding_.Read(id)));
  }
  // Each copy of the host gives a value the same numbers, in whatever order its rows come.
  PlanPtr& rows = BelowSubqueries(host_, identity_);
  Layout partition = AddColumns(binding_, rows, held);
  const ColumnId number = AddNumbering(binding_, rows, std::move(partition), {});
  identity_.insert(number);
  outer_.insert(number);
  // A filter on a domain could drop another row than the one that the host drops.
  domains_ = nullptr;
}

void Decorrelator::CollectOuter(const Expression& expression, std::set<ColumnId>& columns) const {
  for (const ColumnId id : ColumnsOf(expression)) {
    if (outer_.contains(id)) {
      columns.insert(id);
    }
  }
}

bool Decorrelator::ReadsHost(const Expression& expression) const {
  return std::ranges::any_of(ColumnsOf(expression),
                             [&](ColumnId id) { return outer_.contains(id); });
}

bool Decorrelator::ReadsOnlyHost(const Expression& expression) const {
  return std::ranges::includes(outer_, ColumnsOf(expression));
}

bool Decorrelator::IsCorrelated(Plan& plan) const {
  bool correlated = false;
  VisitStep(plan, [&](ExpressionPtr& part) { correlated = correlated || ReadsHost(*part); });
  return correlated || std::ranges::any_of(
                           plan.inputs, [&](const PlanPtr& input) { return IsCorrelated(*input); });
}

Decorrelator::Domain Decorrelator::MakeDomain(const std::set<ColumnId>& columns) {
  Substitutes renamed;
  const Plan& source = SourceOf(*host_, columns);
  Domain domain{CopyPlan(binding_, source, renamed, position_)};
  ExpressionList held;
  for (const ColumnId id : columns) {
    held.push_back(AsHeldInDomain(renamed.at(id)));
  }
  const Layout copies = AddColumns(binding_, domain.plan, held);
  const Layout distinct = AddDistinct(binding_, domain.plan, copies);
  for (std::size_t index = 0; const ColumnId id : columns) {
    domain.columns[id] = binding_.Read(distinct[index++]);
  }
  if (domains_ != nullptr && !distinct.empty()) {
    NoteDomain(distinct[0], source, columns, renamed);
  }
  return domain;
}

void Decorrelator::NoteDomain(ColumnId key, const Plan& source, const std::set<ColumnId>& columns,
                              const Substitutes& renamed) {
  std::vector<DomainHandle> added = {{key, {}}};
  for (const ColumnId id : OutputSet(source)) {
    // Another column, such as a row number among ties, may differ between the host and its copy.
    if (columns.contains(id) || binding_.origins.contains(id)) {
      added[0].columns[id] = renamed.at(id);
    }
  }
  for (DomainHandle inner : *domains_) {
    if (const auto copy = renamed.find(inner.key); copy != renamed.end()) {
      inner.key = copy->second->column;
      for (auto& [id, column] : inner.columns) {
        column = renamed.at(column->column);
      }
      added.push_back(std::move(inner));
    }
  }
  domains_->insert(domains_->end(), added.begin(), added.end());
}

/// IS NOT DISTINCT FROM, as plain equalities, which can be hashed and can rise further.
ExpressionList Decorrelator::MatchHost(const Substitutes& columns) const {
  const ExpressionContext& context = binding_.expressions;
  ExpressionList conditions;
  for (const auto& [id, inner] : columns) {
    const ExpressionPtr outer = AsHeldInDomain(binding_.Read(id));
    const ExpressionPtr zero = ZeroOf(inner->type);
    conditions.push_back(MakeCompare(CompareOp::kEqual, MakeCoalesce({inner, zero}, context),
                                     MakeCoalesce({outer, zero}, context), context));
    conditions.push_back(
        MakeCompare(CompareOp::kEqual, MakeIsNull(inner), MakeIsNull(outer), context));
  }
  return conditions;
}

/// Applies the conditions within `input`, which then gives its own copy of the host's `columns`.
Substitutes Decorrelator::JoinDomain(PlanPtr& input, ExpressionList& conditions,
                                     std::set<ColumnId> columns) {
  for (const ExpressionPtr& condition : conditions) {
    CollectOuter(*condition, columns);
  }
  Domain domain = MakeDomain(columns);
  for (ExpressionPtr& condition : conditions) {
    condition = OverDomain(binding_, condition, domain.columns);
  }
  AddJoin(input, JoinKind::kInner, std::move(domain.plan),
          std::exchange(conditions, MatchHost(domain.columns)));
  return std::move(domain.columns);
}

/// Makes the step's own expressions stop reading the host.
void Decorrelator::LocalizeStep(Plan& step, ExpressionList& conditions) {
  std::set<ColumnId> columns = IsVolatileStep(step) ? identity_ : std::set<ColumnId>{};
  VisitStep(step, [&](ExpressionPtr& part) { CollectOuter(*part, columns); });
  if (!columns.empty()) {
    const Substitutes copies = JoinDomain(step.inputs[0], conditions, std::move(columns));
    VisitStep(step, [&](ExpressionPtr& part) { part = OverDomain(binding_, part, copies); });
  }
}

/// Makes the conditions read nothing of `input` but keys, which `add_key` turns into columns.
void Decorrelator::MakeKeys(PlanPtr& input, ExpressionList& conditions,
                            const std::function<ColumnId(const ExpressionPtr&)>& add_key) {
  const auto inner_side = [&](const Expression& condition) -> std::optional<std::size_t> {
    if (condition.kind == ExpressionKind::kCompare && condition.compare == CompareOp::kEqual) {
      for (const std::size_t side : {0, 1}) {
        if (!ReadsHost(*condition.arguments[side]) &&
            ReadsOnlyHost(*condition.arguments[1 - side])) {
          return side;
        }
      }
    }
    return std::nullopt;
  };
  if (!std::ranges::all_of(conditions, [&](const ExpressionPtr& condition) {
        return ReadsOnlyHost(*condition) || inner_side(*condition);
      })) {
    JoinDomain(input, conditions, {});
  }
  for (ExpressionPtr& condition : conditions) {
    if (!ReadsOnlyHost(*condition)) {
      const std::size_t side = *inner_side(*condition);
      condition =
          MakeCompare(CompareOp::kEqual, condition->arguments[1 - side],
                      binding_.Read(add_key(condition->arguments[side])), binding_.expressions);
    }
  }
}

Layout Decorrelator::MakePartition(PlanPtr& input, ExpressionList& conditions) {
  Layout partition;
  MakeKeys(input, conditions, [&](const ExpressionPtr& key) {
    return partition.emplace_back(AddColumns(binding_, input, {&key, 1})[0]);
  });
  return partition;
}

void Decorrelator::TakeCorrelated(ExpressionPtr& condition, ExpressionList& lifted) const {
  ExpressionList staying;
  for (ExpressionPtr& term : Conjuncts(condition)) {
    (ReadsHost(*term) && !IsVolatile(*term) ? lifted : staying).push_back(std::move(term));
  }
  condition = staying.empty() ? nullptr : MakeAnd(std::move(staying));
}

ExpressionList Decorrelator::LiftStep(PlanPtr& plan) {
  if (!IsCorrelated(*plan)) {
    return {};
  }
  if (auto* filter = std::get_if<FilterNode>(&plan->node)) {
    ExpressionList conditions = LiftStep(plan->inputs[0]);
    TakeCorrelated(filter->condition, conditions);
    if (!filter->condition) {
      plan = std::move(plan->inputs[0]);
    } else {
      LocalizeStep(*plan, conditions);
    }
    return conditions;
  }
  if (std::holds_alternative<ProjectNode>(plan->node)) {
    return LiftProjection(*plan);
  }
  if (std::holds_alternative<JoinNode>(plan->node)) {
    return LiftJoin(*plan);
  }
  if (const auto* aggregation = std::get_if<AggregateNode>(&plan->node)) {
    return aggregation->groups.empty() ? LiftScalarAggregate(plan) : LiftIntoGroups(*plan);
  }
  if (std::holds_alternative<LimitNode>(plan->node)) {
    return LiftLimit(plan);
  }
  if (std::holds_alternative<SetNode>(plan->node)) {
    return LiftSet(*plan);
  }
  ExpressionList conditions = LiftStep(plan->inputs[0]);
  if (auto* window = std::get_if<WindowNode>(&plan->node)) {
    LocalizeStep(*plan, conditions);
    const Layout keys = MakePartition(plan->inputs[0], conditions);
    window->partition.insert(window->partition.end(), keys.begin(), keys.end());
  } else if (std::holds_alternative<ExpandNode>(plan->node)) {
    LocalizeStep(*plan, conditions);
  }
  return conditions;
}

ExpressionList Decorrelator::LiftProjection(Plan& step) {
  ExpressionList conditions = LiftStep(step.inputs[0]);
  LocalizeStep(step, conditions);
  const std::set<ColumnId> available = OutputSet(*step.inputs[0]);
  for (const ExpressionPtr& condition : conditions) {
    for (const ColumnId id : ColumnsOf(*condition)) {
      if (available.contains(id)) {
        PassThrough(binding_, std::get<ProjectNode>(step.node), id);
      }
    }
  }
  return conditions;
}

ExpressionList Decorrelator::LiftJoin(Plan& step) {
  auto& join = std::get<JoinNode>(step.node);
  if (join.kind == JoinKind::kFull) {
    Refuse(position_, "A FULL JOIN that reads a column of an outer query");
  }
  ExpressionList conditions = LiftStep(step.inputs[0]);
  ExpressionList on = LiftStep(step.inputs[1]);
  if (join.condition) {
    on.push_back(join.condition);
  }
  join.condition = on.empty() ? nullptr : MakeAnd(std::move(on));
  if (join.kind == JoinKind::kInner && !IsVolatileStep(step)) {
    TakeCorrelated(join.condition, conditions);
  } else {
    LocalizeStep(step, conditions);
  }
  return conditions;
}

ExpressionList Decorrelator::LiftIntoGroups(Plan& aggregate) {
  auto& node = std::get<AggregateNode>(aggregate.node);
  if (std::ranges::any_of(node.grouping_sets, [](const auto& set) { return set.empty(); })) {
    Refuse(position_, "A grand total of ROLLUP, CUBE or GROUPING SETS in a correlated subquery");
  }
  KeepOrderOfSets(binding_, aggregate);
  ExpressionList conditions = LiftStep(aggregate.inputs[0]);
  LocalizeStep(aggregate, conditions);
  const auto add_group = [&](const ExpressionPtr& key) {
    for (std::vector<std::size_t>& set : node.grouping_sets) {
      set.push_back(node.groups.size());
    }
    node.groups.push_back({binding_.AddColumnFor(*key), key});
    return node.groups.back().id;
  };
  MakeKeys(aggregate.inputs[0], conditions, add_group);
  return conditions;
}

ExpressionPtr Decorrelator::OrEmptyResult(const Binding& binding, const NamedAggregate& aggregate) {
  const ExpressionPtr value = binding.Read(aggregate.id);
  const bool counts =
      aggregate.aggregate.Is(AggregateKind::kCount) || aggregate.aggregate.is_funnel();
  return counts ? MakeCoalesce({value, ZeroOf(value->type)}, binding.expressions) : value;
}

/// Every value of the host must get a row, even one for which the input is empty.
ExpressionList Decorrelator::LiftScalarAggregate(PlanPtr& plan) {
  ExpressionList conditions = LiftIntoGroups(*plan);
  std::set<ColumnId> columns;
  for (const ExpressionPtr& condition : conditions) {
    CollectOuter(*condition, columns);
  }
  Domain domain = MakeDomain(columns);
  for (ExpressionPtr& condition : conditions) {
    condition = OverDomain(binding_, condition, domain.columns);
  }
  ProjectNode projection;
  for (NamedAggregate& aggregate : std::get<AggregateNode>(plan->node).aggregates) {
    const ColumnId result = aggregate.id;
    aggregate.id = binding_.AddColumnFor(*binding_.Read(result));
    projection.columns.push_back({result, OrEmptyResult(binding_, aggregate)});
  }
  for (const auto& [id, copy] : domain.columns) {
    PassThrough(binding_, projection, copy->column);
  }
  AddJoin(domain.plan, JoinKind::kLeft, std::move(plan), std::move(conditions));
  plan = MakePlan(std::move(projection), std::move(domain.plan));
  return MatchHost(domain.columns);
}

ExpressionList Decorrelator::LiftLimit(PlanPtr& plan) {
  const LimitNode limit = std::get<LimitNode>(plan->node);
  plan = std::move(plan->inputs[0]);
  std::vector<SortKey> order;
  if (auto* sort = std::get_if<SortNode>(&plan->node)) {
    order = std::move(sort->keys);
    plan = std::move(plan->inputs[0]);
  }
  ExpressionList conditions = LiftStep(plan);
  Layout partition = MakePartition(plan, conditions);
  AddLimitPerPartition(binding_, plan, std::move(partition), std::move(order), limit);
  return conditions;
}

/// The rounds of all host rows are computed together, so each row of a round gets the host's
/// `columns`, and belongs to the host rows that agree with it.
void Decorrelator::CarryThroughRounds(PlanPtr& plan, std::size_t recursion,
                                      const std::set<ColumnId>& columns) {
  auto* round = std::get_if<LastRoundNode>(&plan->node);
  if (round == nullptr || round->number != recursion) {
    for (PlanPtr& input : plan->inputs) {
      CarryThroughRounds(input, recursion, columns);
    }
    return;
  }
  Substitutes copies;
  for (const ColumnId id : columns) {
    round->ids.push_back(binding_.AddColumnFor(*binding_.Read(id)));
    copies[id] = binding_.Read(round->ids.back());
  }
  AddFilter(plan, MatchHost(copies));
}

ExpressionList Decorrelator::LiftSet(Plan& step) {
  auto& set = std::get<SetNode>(step.node);
  std::set<ColumnId> columns = identity_;
  VisitAllSteps(step, [&](ExpressionPtr& part) { CollectOuter(*part, columns); });
  if (set.recursion) {
    CarryThroughRounds(step.inputs[1], set.recursion->number, columns);
  }
  for (std::size_t input = 0; input < step.inputs.size(); ++input) {
    ExpressionList conditions = LiftStep(step.inputs[input]);
    for (const auto& [id, copy] : JoinDomain(step.inputs[input], conditions, columns)) {
      set.input_ids[input].push_back(copy->column);
    }
  }
  Substitutes copies;
  for (const ColumnId id : columns) {
    set.ids.push_back(binding_.AddColumnFor(*AsHeldInDomain(binding_.Read(id))));
    copies[id] = binding_.Read(set.ids.back());
  }
  return MatchHost(copies);
}

}  // namespace orrery::binder
