#include "engine/bind/grouping.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/bind/plan_steps.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/subqueries.h"
#include "engine/expression/analysis.h"
#include "engine/expression/json_comparison.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/sql_limits.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

using GroupSet = std::vector<std::size_t>;

GroupSet UnionOfSets(GroupSet left, const GroupSet& right) {
  left.insert(left.end(), right.begin(), right.end());
  std::ranges::sort(left);
  left.erase(std::unique(left.begin(), left.end()), left.end());
  return left;
}

ExpressionList SharedConditions(ExpressionList conditions, const ExpressionList& others) {
  std::erase_if(conditions, [&](const ExpressionPtr& condition) {
    return std::ranges::none_of(
        others, [&](const ExpressionPtr& other) { return SameExpression(*condition, *other); });
  });
  return conditions;
}

void CheckSetCount(std::size_t count, std::size_t position) {
  if (count > kMaxGroupingSets) {
    Reject(position, "GROUP BY has more than {} grouping sets.", kMaxGroupingSets);
  }
}

std::vector<GroupSet> ProductOfSets(const std::vector<GroupSet>& left,
                                    const std::vector<GroupSet>& right, std::size_t position) {
  CheckSetCount(left.size() * right.size(), position);
  std::vector<GroupSet> product;
  for (const GroupSet& first : left) {
    for (const GroupSet& second : right) {
      product.push_back(UnionOfSets(first, second));
    }
  }
  return product;
}

}  // namespace

void Grouping::BindGroupBy(const ast::Select& select, const KeyBinder& bind_key) {
  has_sets_ = std::ranges::any_of(select.group_by, [](const ast::Expr& item) {
    return item.kind == ast::ExprKind::kRollup || item.kind == ast::ExprKind::kCube ||
           item.kind == ast::ExprKind::kGroupingSets;
  });
  std::vector<Set> sets(1);
  for (const ast::Expr& item : select.group_by) {
    sets = ProductOfSets(sets, BindSets(item, bind_key), item.position);
    if (node_.groups.size() > kMaxColumns) {
      Reject(item.position, "GROUP BY has more than {} expressions.", kMaxColumns);
    }
    binding_.CountTerms(sets.size(), item.position);
  }
  if (select.distinct_grouping_sets) {
    std::ranges::sort(sets);
    sets.erase(std::unique(sets.begin(), sets.end()), sets.end());
  }
  if (sets.size() > 1) {
    node_.grouping_sets = std::move(sets);
    node_.set_number = binding_.columns.Add("grouping set", kBigIntType);
  }
}

std::size_t Grouping::FindGroup(const ExpressionPtr& key) const {
  const ExpressionPtr wanted = key_subqueries_.empty() ? key : WithKeySubqueries(key);
  std::size_t found = node_.groups.size();
  for (std::size_t index = 0; index < node_.groups.size(); ++index) {
    const ExpressionPtr& group = node_.groups[index].expression;
    if ((found == node_.groups.size() || items_[index] < items_[found]) &&
        (group == key || SameExpression(*group, *wanted))) {
      found = index;
    }
  }
  return found;
}

/// Replaces each subquery that repeats one of GROUP BY with that one.
ExpressionPtr Grouping::WithKeySubqueries(const ExpressionPtr& expression) const {
  Substitutes repeats;
  for (const ColumnId id : ColumnsOf(*expression)) {
    const auto part = binding_.deferred.find(id);
    if (part == binding_.deferred.end() || !part->second.plan) {
      continue;
    }
    const auto same = std::ranges::find_if(key_subqueries_, [&](ColumnId key) {
      return AreSameExpressions(binding_.deferred.at(key).identity, part->second.identity);
    });
    if (same == key_subqueries_.end() || *same == id) {
      continue;
    }
    repeats[id] = binding_.Read(*same);
    // It now serves the rows that reach either place.
    Deferred& key = binding_.deferred.at(*same);
    key.reach = SharedConditions(key.reach, part->second.reach);
    const auto guards_of = [&](const Deferred& subquery) {
      return Conjuncts(subquery.guard ? WithKeySubqueries(subquery.guard) : nullptr);
    };
    ExpressionList guards = SharedConditions(guards_of(key), guards_of(part->second));
    key.guard = guards.empty() ? nullptr : MakeAnd(std::move(guards));
  }
  return repeats.empty() ? expression : Substitute(expression, repeats);
}

std::size_t Grouping::AddGroup(const Key& key) {
  std::size_t index = FindGroup(key.value);
  if (index < items_.size() && has_sets_ && key.item && items_[index]) {
    index = std::ranges::find(items_, key.item) - items_.begin();
  } else if (index < items_.size() && !items_[index]) {
    items_[index] = key.item;
  }
  if (index == node_.groups.size()) {
    items_.push_back(key.item);
    node_.groups.push_back({binding_.AddColumnFor(*key.value), WithKeySubqueries(key.value)});
    for (const ColumnId id : ColumnsOf(*node_.groups.back().expression)) {
      if (binding_.deferred.contains(id) && binding_.deferred.at(id).plan) {
        key_subqueries_.insert(id);
      }
    }
  }
  return index;
}

Grouping::Set Grouping::BindSet(const ast::Expr& syntax, const KeyBinder& bind_key) {
  if (syntax.kind != ast::ExprKind::kRow) {
    const Key key = bind_key(syntax);
    Locating(syntax.position, [&] { RefuseJsonText(key.value->type, "GROUP BY"); });
    return {AddGroup(key)};
  }
  Set set;
  for (const ast::Expr& key : syntax.arguments) {
    set = UnionOfSets(std::move(set), BindSet(key, bind_key));
  }
  return set;
}

std::vector<Grouping::Set> Grouping::BindSets(const ast::Expr& syntax, const KeyBinder& bind_key) {
  std::vector<Set> sets;
  if (syntax.kind == ast::ExprKind::kRollup) {
    CheckSetCount(syntax.arguments.size() + 1, syntax.position);
    sets.emplace_back();
    for (const ast::Expr& item : syntax.arguments) {
      sets.push_back(UnionOfSets(sets.back(), BindSet(item, bind_key)));
    }
    std::ranges::reverse(sets);
  } else if (syntax.kind == ast::ExprKind::kCube) {
    sets.emplace_back();
    for (const ast::Expr& item : syntax.arguments) {
      sets = ProductOfSets(sets, {BindSet(item, bind_key), {}}, syntax.position);
    }
  } else if (syntax.kind == ast::ExprKind::kGroupingSets) {
    for (const ast::Expr& item : syntax.arguments) {
      const std::vector<Set> more = BindSets(item, bind_key);
      sets.insert(sets.end(), more.begin(), more.end());
      CheckSetCount(sets.size(), syntax.position);
    }
  } else {
    sets.push_back(BindSet(syntax, bind_key));
  }
  return sets;
}

ExpressionPtr Grouping::Add(Aggregate aggregate) {
  for (const NamedAggregate& earlier : node_.aggregates) {
    if (SameAggregate(earlier.aggregate, aggregate)) {
      return binding_.Read(earlier.id);
    }
  }
  if (node_.aggregates.size() == kMaxAggregates) {
    Fail(ErrorCode::kInvalidArgument, "A SELECT has more than {} aggregates.", kMaxAggregates);
  }
  const std::string name =
      fmt::format("{}({}{})", aggregate.name, aggregate.distinct ? "DISTINCT " : "",
                  aggregate.arguments.empty() ? "*" : binding_.TextOf(*aggregate.arguments[0]));
  const ColumnId id = binding_.columns.Add(name, aggregate.type);
  if (aggregate.Is(AggregateKind::kMin, AggregateKind::kMax, AggregateKind::kArgMin,
                   AggregateKind::kArgMax) &&
      aggregate.type != kBooleanType) {
    binding_.sources.emplace(id, aggregate.arguments[0]);
  }
  node_.aggregates.push_back({id, std::move(aggregate)});
  return binding_.Read(id);
}

bool Grouping::IsReadBy(const Expression& expression) const {
  return std::ranges::any_of(ColumnsOf(expression), [&](ColumnId id) {
    return std::ranges::count(node_.aggregates, id, &NamedAggregate::id) > 0;
  });
}

ExpressionPtr Grouping::GroupingBits(const ExpressionList& keys) const {
  constexpr std::size_t kMostBits = 31;
  if (keys.size() > kMostBits) {
    Fail(ErrorCode::kInvalidArgument, "GROUPING takes at most {} arguments.", kMostBits);
  }
  std::vector<std::size_t> groups;
  for (const ExpressionPtr& key : keys) {
    groups.push_back(FindGroup(key));
    if (groups.back() == node_.groups.size()) {
      Fail(sqlstate::kGroupingError, "Each argument of GROUPING must appear in GROUP BY.");
    }
  }
  const auto integer = [](std::int64_t value) {
    return MakeConstant(Value::Of(kIntegerType, value));
  };
  std::map<std::int64_t, ExpressionList> sets_by_bits;
  for (std::int64_t number = 0; const Set& set : node_.grouping_sets) {
    std::int64_t bits = 0;
    for (const std::size_t group : groups) {
      bits = 2 * bits + (std::ranges::binary_search(set, group) ? 0 : 1);
    }
    sets_by_bits[bits].push_back(integer(number++));
  }
  binding_.term_count += node_.grouping_sets.size();
  std::vector<CaseBranch> branches;
  for (auto& [bits, numbers] : sets_by_bits) {
    branches.push_back(
        {MakeIn(binding_.Read(node_.set_number), std::move(numbers), binding_.expressions),
         integer(bits)});
  }
  return branches.empty() ? integer(0)
                          : MakeCase(std::move(branches), nullptr, binding_.expressions);
}

void Grouping::SetInput(const Plan& input, std::size_t position) {
  input_ = OutputSet(input);
  position_ = position;
}

ExpressionPtr Grouping::Regroup(const ExpressionPtr& expression) {
  return Rewrite(expression, [&](const ExpressionPtr& part) -> ExpressionPtr {
    const std::size_t group = FindGroup(part);
    // A constant that merely equals a key must not turn NULL in the sets that lack the key.
    if (group < node_.groups.size() &&
        (part->kind != ExpressionKind::kConstant || part == node_.groups[group].expression)) {
      return binding_.Read(node_.groups[group].id);
    }
    return part->kind == ExpressionKind::kColumn ? RegroupColumn(part) : nullptr;
  });
}

ExpressionPtr Grouping::RegroupItem(std::size_t item, const ExpressionPtr& value) {
  const std::size_t group = std::ranges::find(items_, item) - items_.begin();
  return has_sets_ && group < items_.size() ? binding_.Read(node_.groups[group].id)
                                            : Regroup(value);
}

ExpressionPtr Grouping::RegroupColumn(const ExpressionPtr& column) {
  if (input_.contains(column->column)) {
    const Origin* origin = binding_.OriginOf(*column);
    if (origin != nullptr && node_.grouping_sets.empty() &&
        (IsGrouped(*origin) || DeterminesRow(origin->scan))) {
      const std::size_t group = AddGroup({column});
      return binding_.Read(node_.groups[group].id);
    }
    const auto mention = binding_.mentions.find(column);
    if (const auto dated = binding_.version_times.find(column->column);
        mention == binding_.mentions.end() && dated != binding_.version_times.end()) {
      FailAt(position_, sqlstate::kGroupingError,
             "Column \"{0}\" chooses the version of \"{1}\" in a subquery, so it must appear in "
             "GROUP BY. Otherwise read {1}_current or {1}_history there.",
             binding_.columns[column->column].name,
             binding_.snapshot().table(dated->second).definition().name);
    }
    FailAt(mention != binding_.mentions.end() ? mention->second : position_,
           sqlstate::kGroupingError,
           "Column \"{}\" must appear in GROUP BY or be used in an aggregate function.",
           binding_.columns[column->column].name);
  }
  const auto deferred = binding_.deferred.find(column->column);
  if (deferred != binding_.deferred.end()) {
    VisitDeferred(deferred->second, [&](ExpressionPtr& part) { part = Regroup(part); });
    for (ExpressionPtr& condition : deferred->second.reach) {
      if (!HasSubquery(binding_, *condition)) {
        condition = Regroup(condition);
      }
    }
  }
  return column;
}

bool Grouping::IsGrouped(Origin column) const {
  return std::ranges::any_of(node_.groups, [&](const NamedExpression& group) {
    const Origin* origin = binding_.OriginOf(*group.expression);
    return origin != nullptr && *origin == column;
  });
}

/// The groups fix a table's row if they hold its primary key, or fix the key of the path to it.
bool Grouping::DeterminesRow(ScanNode* scan) const {
  const auto are_grouped = [&](ScanNode* owner, const std::vector<std::size_t>& columns) {
    return !columns.empty() &&
           std::ranges::all_of(columns, [&](std::size_t c) { return IsGrouped({owner, c}); });
  };
  const bool one_row_per_key = scan->versions == Versions::kCurrent;
  if (one_row_per_key && are_grouped(scan, scan->table->definition().primary_key)) {
    return true;
  }
  const auto path = std::ranges::find(binding_.paths, scan, &std::pair<KeyUse, ScanNode*>::second);
  return path != binding_.paths.end() &&
         ((one_row_per_key && are_grouped(path->first.scan, path->first.key->columns)) ||
          DeterminesRow(path->first.scan));
}

void Grouping::AddStep(PlanPtr& plan) {
  for (const auto& [id, key] : node_.groups) {
    if (node_.grouping_sets.empty()) {
      binding_.NoteCopy(id, key);
    } else {
      binding_.sources.emplace(id, key);
    }
  }
  PlanPtr step = MakePlan(std::move(node_));
  VisitStep(*step, [&](ExpressionPtr& part) { part = AttachSubqueries(binding_, plan, part); });
  step->inputs.push_back(std::move(plan));
  plan = std::move(step);
}

}  // namespace orrery::binder
