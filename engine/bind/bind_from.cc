#include "engine/bind/bind_from.h"

#include <algorithm>
#include <utility>

#include "engine/bind/as_of.h"
#include "engine/bind/bind_expression.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/decorrelate.h"
#include "engine/bind/join_names.h"
#include "engine/bind/subqueries.h"
#include "engine/bind/table_function.h"
#include "engine/bind/table_sample.h"
#include "engine/bind/whole_rows.h"
#include "engine/expression/analysis.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// `lateral` is what a LATERAL subquery sees: the items to the left as well.
FromRows BindFromItem(Binding& binding, const Environment& environment, const Environment& lateral,
                      const ast::FromItem& item);

FromRows BindRightOf(Binding& binding, const Environment& environment, const Environment& lateral,
                     FromRows& left, const ast::FromItem& item) {
  const Scope left_scope{&left.names, {&left.plan}, lateral};
  return BindFromItem(binding, environment, {&left_scope, environment.common_tables}, item);
}

/// A left join to a function that keeps every row of the function.
bool KeepsWholeSets(const Plan& right, const ExpressionList& conditions) {
  return std::holds_alternative<ExpandNode>(right.node) && IsOneRow(*right.inputs[0]) &&
         MakeAnd(conditions)->constant == Value::Boolean(true);
}

ExpressionList LiftLateral(Binding& binding, FromRows& left, FromRows& right,
                           std::size_t position) {
  if (!right.lateral) {
    return {};
  }
  const bool notes_domains = !left.domains.empty() || CallsSetFunction(*right.plan);
  Decorrelator decorrelator(binding, left.plan, position, notes_domains ? &left.domains : nullptr);
  return decorrelator.Lift(right.plan);
}

/// The columns of `side` that a join's condition reads, other than those of the dimension.
Layout OtherColumnsRead(const Binding& binding, const Expression& condition, const Plan& side,
                        const AsOfJoin& join) {
  const ScanNode* dimension = binding.OriginOf(*join.valid_to)->scan;
  const std::set<ColumnId> outputs = OutputSet(side);
  Layout columns = ColumnsOf(condition);
  std::erase_if(columns, [&](ColumnId id) {
    const Origin* origin = binding.OriginOf(*binding.Read(id));
    return !outputs.contains(id) || (origin != nullptr && origin->scan == dimension);
  });
  return columns;
}

/// `kept` is the side whose unmatched rows stay; a full join keeps those of `other` too.
PlanPtr MakeOuterJoin(Binding& binding, JoinKind kind, PlanPtr kept, PlanPtr other,
                      ExpressionList conditions, const std::vector<AsOfJoin>& as_of_joins,
                      std::span<Range> kept_ranges, std::span<Range> other_ranges) {
  const ExpressionPtr condition =
      AttachSubqueriesToSides(binding, kept, other, MakeAnd(std::move(conditions)));
  AddJoin(kept, kind, std::move(other), {condition});
  Plan& join = *kept;
  NoteOuterSide(join, 1, other_ranges);
  if (kind == JoinKind::kFull) {
    NoteOuterSide(join, 0, kept_ranges);
  }
  for (const AsOfJoin& as_of : as_of_joins) {
    if (as_of.input == 0 || kind == JoinKind::kFull) {
      DropUnmatchedVersions(
          binding, kept, as_of,
          OtherColumnsRead(binding, *condition, *join.inputs[as_of.input], as_of));
    }
  }
  return kept;
}

}  // namespace

FromRows JoinRelations(Binding& binding, const Environment& environment, FromRows left,
                       FromRows right, const ast::Join& join, std::size_t position) {
  using Kind = ast::Join::Kind;
  const std::size_t left_range_count = left.names.ranges.size();
  ExpressionList conditions;
  VisibleNames names =
      JoinNames(binding, join, std::move(left.names), std::move(right.names), position, conditions);
  FromRows& first = join.kind == Kind::kRight ? right : left;
  FromRows& second = join.kind == Kind::kRight ? left : right;
  const Scope scope{&names, {&first.plan, &second.plan}, environment};
  if (join.condition) {
    conditions.push_back(BindCondition({binding, scope, "ON"}, *join.condition));
  }
  const std::vector<AsOfJoin> as_of_joins =
      FindAsOfJoins(binding, scope, MakeAnd(conditions), position);
  for (const AsOfJoin& as_of : as_of_joins) {
    if (as_of.same_input && join.kind != Kind::kInner) {
      Refuse(position, "A time key's equality between two tables on one side of an outer join",
             "Put it in the join of those two tables.");
    }
    conditions.push_back(as_of.condition);
  }
  left.lateral = left.lateral || right.lateral;
  if ((join.kind == Kind::kInner ||
       (join.kind == Kind::kLeft && KeepsWholeSets(*right.plan, conditions))) &&
      ExpandsRowsOf(binding, *left.plan, *right.plan)) {
    if (join.kind == Kind::kLeft) {
      std::get<ExpandNode>(right.plan->node).keeps_empty = true;
    }
    AddRowSteps(binding, left.plan, std::move(right.plan));
    ApplyCondition(binding, left.plan, MakeAnd(std::move(conditions)));
    return {std::move(left.plan), std::move(names), true, std::move(left.domains)};
  }
  ExpressionList correlations = LiftLateral(binding, left, right, position);
  if (!left.domains.empty()) {
    FilterDomains(binding, *right.plan, left.domains, Conjuncts(MakeAnd(conditions)), position);
  }
  for (ExpressionPtr& correlation : correlations) {
    if (join.kind == Kind::kRight || join.kind == Kind::kFull) {
      Reject(position, "A LATERAL subquery cannot read the left side of a RIGHT or FULL JOIN.");
    }
    conditions.push_back(std::move(correlation));
  }

  FromRows result{nullptr, {}, left.lateral};
  if (join.kind == Kind::kInner || join.kind == Kind::kLeft) {
    result.domains = std::move(left.domains);
  }
  if (join.kind == Kind::kInner) {
    result.domains.insert(result.domains.end(), right.domains.begin(), right.domains.end());
    result.plan = std::move(left.plan);
    const ExpressionPtr condition = MakeAnd(conditions);
    if (HasSubquery(binding, *condition)) {
      AddJoin(result.plan, JoinKind::kInner, std::move(right.plan), {});
      ApplyCondition(binding, result.plan, condition);
    } else {
      AddJoin(result.plan, JoinKind::kInner, std::move(right.plan), std::move(conditions));
    }
  } else {
    std::span<Range> kept = std::span(names.ranges).first(left_range_count);
    std::span<Range> other = std::span(names.ranges).subspan(left_range_count);
    if (join.kind == Kind::kRight) {
      std::swap(kept, other);
    }
    result.plan =
        MakeOuterJoin(binding, join.kind == Kind::kFull ? JoinKind::kFull : JoinKind::kLeft,
                      std::move(first.plan), std::move(second.plan), std::move(conditions),
                      as_of_joins, kept, other);
  }
  result.names = std::move(names);
  return result;
}

namespace {

FromRows BindJoin(Binding& binding, const Environment& environment, const Environment& lateral,
                  const ast::Join& join, std::size_t position) {
  FromRows left = BindFromItem(binding, environment, lateral, *join.left);
  FromRows right = BindRightOf(binding, environment, lateral, left, *join.right);
  return JoinRelations(binding, environment, std::move(left), std::move(right), join, position);
}

FromRows BindFromItem(Binding& binding, const Environment& environment, const Environment& lateral,
                      const ast::FromItem& item) {
  FromRows relation;
  if (const auto* table = std::get_if<ast::TableName>(&item.source)) {
    relation = BindTable(binding, environment, *table, item.alias ? &item.alias->name : nullptr);
  } else if (const auto* derived = std::get_if<ast::DerivedTable>(&item.source)) {
    relation = RelationOf(
        binding, BindQuery(binding, derived->lateral ? lateral : environment, *derived->query), "");
    relation.lateral = derived->lateral;
  } else if (const auto* join = std::get_if<ast::Join>(&item.source)) {
    relation = BindJoin(binding, environment, lateral, *join, item.position);
  } else {
    return BindTableFunction(binding, lateral, item);
  }
  if (item.sample) {
    AddSample(binding, environment, *item.sample, relation.plan);
  }
  if (item.alias) {
    ApplyAlias(*item.alias, relation.names);
  }
  return relation;
}

}  // namespace

FromRows BindFrom(Binding& binding, const Environment& environment,
                  std::span<const ast::FromItem> items) {
  if (items.empty()) {
    return {MakeOneRow()};
  }
  FromRows relation = BindFromItem(binding, environment, environment, items[0]);
  AddFromItems(binding, environment, items.subspan(1), relation);
  return relation;
}

void AddFromItems(Binding& binding, const Environment& environment,
                  std::span<const ast::FromItem> items, FromRows& left) {
  for (const ast::FromItem& item : items) {
    FromRows right = BindRightOf(binding, environment, environment, left, item);
    left.lateral = left.lateral || right.lateral;
    ExpressionList no_conditions;
    left.names = JoinNames(binding, {}, std::move(left.names), std::move(right.names),
                           item.position, no_conditions);
    if (ExpandsRowsOf(binding, *left.plan, *right.plan)) {
      AddRowSteps(binding, left.plan, std::move(right.plan));
    } else {
      ExpressionList conditions = LiftLateral(binding, left, right, item.position);
      AddJoin(left.plan, JoinKind::kInner, std::move(right.plan), std::move(conditions));
      left.domains.insert(left.domains.end(), right.domains.begin(), right.domains.end());
    }
  }
}

void ApplyWhere(Binding& binding, const Scope& scope, const ast::Expr& where,
                std::span<const DomainHandle> domains) {
  ExpressionList conditions = {BindCondition({binding, scope, "WHERE"}, where)};
  FilterDomains(binding, **scope.inputs[0], domains, Conjuncts(conditions[0]), where.position);
  for (const AsOfJoin& join : FindAsOfJoins(binding, scope, conditions[0], where.position)) {
    conditions.push_back(join.condition);
  }
  ApplyCondition(binding, *scope.inputs[0], MakeAnd(std::move(conditions)));
}

}  // namespace orrery::binder
