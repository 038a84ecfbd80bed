#include "engine/bind/select_sets.h"

#include <algorithm>
#include <utility>

#include "engine/bind/records.h"
#include "engine/bind/subqueries.h"
#include "engine/expression/analysis.h"
#include "engine/functions/calls.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

ExpressionPtr ValueOfSet(const Binding& binding, const NamedSet& set) {
  std::vector<NamedValue> fields;
  for (const ColumnId id : set.ids) {
    fields.push_back({set.call.columns[fields.size()].name, binding.Read(id)});
  }
  return fields.size() == 1 ? fields[0].value : MakeRecord(binding, fields);
}

}  // namespace

ExpressionPtr SelectSets::Bind(const Clause& clause, const ast::Expr& call) {
  SetCall bound = BindSetCall(clause, call, {});
  const bool is_volatile = std::ranges::any_of(
      bound.arguments, [](const ExpressionPtr& argument) { return IsVolatile(*argument); });
  for (const NamedSet& earlier : sets_) {
    if (!is_volatile && earlier.call.name == bound.name && earlier.call.columns == bound.columns &&
        AreSameExpressions(earlier.call.arguments, bound.arguments)) {
      return ValueOfSet(clause.binding, earlier);
    }
  }
  clause.binding.CountRelation(call.position);
  return ValueOfSet(clause.binding, sets_.emplace_back(NameSet(clause.binding, std::move(bound))));
}

bool SelectSets::AreReadBy(Binding& binding, const Expression& expression) const {
  std::set<ColumnId> ids;
  for (const NamedSet& set : sets_) {
    ids.insert(set.ids.begin(), set.ids.end());
  }
  return ReadsAnyOf(binding, expression, ids);
}

void SelectSets::VisitExpressions(const ExpressionVisitor& visit) {
  for (NamedSet& set : sets_) {
    std::ranges::for_each(set.call.arguments, visit);
  }
}

void SelectSets::AddSteps(Binding& binding, PlanPtr& plan, std::size_t count) {
  std::vector<ExpandNode> levels;
  std::vector<std::set<ColumnId>> level_ids;
  for (NamedSet& set : std::span(sets_).first(count)) {
    const auto reads_level = [&](const std::set<ColumnId>& ids) {
      return std::ranges::any_of(set.call.arguments, [&](const ExpressionPtr& argument) {
        return ReadsAnyOf(binding, *argument, ids);
      });
    };
    const std::size_t level =
        level_ids.rend() - std::find_if(level_ids.rbegin(), level_ids.rend(), reads_level);
    if (level == levels.size()) {
      levels.emplace_back();
      level_ids.emplace_back();
    }
    level_ids[level].insert(set.ids.begin(), set.ids.end());
    levels[level].sets.push_back(std::move(set));
  }
  sets_.erase(sets_.begin(), sets_.begin() + static_cast<std::ptrdiff_t>(count));
  for (ExpandNode& level : levels) {
    AddExpansion(binding, plan, std::move(level));
  }
}

SetCall BindSetCall(const Clause& clause, const ast::Expr& call, Schema declared) {
  if (call.clauses) {
    Reject(call.position,
           "{}() is not an aggregate, so it takes no *, DISTINCT, ORDER BY, FILTER or OVER.",
           call.text);
  }
  // In PostgreSQL only those that take JSON apart have a named parameter, their only one.
  if (!call.names.empty() && (call.arguments.size() > 1 || call.names[0].text != "from_json" ||
                              !call.text.starts_with("json"))) {
    Reject(call.names[0].position,
           "{}() has no parameter of this name. Pass its arguments by position.", call.text);
  }
  return Locating(call.position, [&] {
    return MakeSetCall(call.text, BindExpressions(clause, call.arguments), std::move(declared),
                       clause.binding.expressions);
  });
}

NamedSet NameSet(Binding& binding, SetCall call) {
  Layout ids;
  for (const auto& [name, type] : call.columns) {
    ids.push_back(binding.columns.Add(name.empty() ? call.name : name, type));
  }
  return {std::move(call), std::move(ids)};
}

void AddExpansion(Binding& binding, PlanPtr& plan, ExpandNode node) {
  PlanPtr step = MakePlan(std::move(node));
  VisitStep(*step, [&](ExpressionPtr& part) { part = AttachSubqueries(binding, plan, part); });
  step->inputs.push_back(std::move(plan));
  plan = std::move(step);
}

}  // namespace orrery::binder
