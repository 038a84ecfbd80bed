#include "engine/bind/table_function.h"

#include <algorithm>
#include <utility>

#include "engine/bind/bind_enum.h"
#include "engine/bind/join_names.h"
#include "engine/bind/select_sets.h"
#include "engine/bind/subqueries.h"
#include "engine/functions/calls.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/sql_limits.h"

namespace orrery::binder {
namespace {

Schema DeclaredColumns(Binding& binding, const ast::TableCall& call) {
  Schema columns;
  for (const auto& [name, written, enum_name] : call.columns) {
    const Type type = BindType(binding, written, enum_name);
    if (columns.size() == kMaxColumns) {
      Reject(name.position, "A function in FROM has more than {} columns.", kMaxColumns);
    }
    if (std::ranges::any_of(
            columns, [&](const Field& earlier) { return SameName(earlier.name, name.text); })) {
      Reject(name.position, "The column \"{}\" is declared twice.", name.text);
    }
    columns.push_back({name.text, type});
  }
  return columns;
}

SetCall BindTableCall(const Clause& clause, const ast::TableCall& call) {
  const ast::Expr& syntax = call.call;
  if (syntax.kind == ast::ExprKind::kCall && IsSetFunction(syntax.text)) {
    return BindSetCall(clause, syntax, DeclaredColumns(clause.binding, call));
  }
  ExpressionPtr value = BindExpression(clause, syntax);
  if (!call.columns.empty()) {
    Reject(syntax.position, "Only a function that gives records takes a list of column types.");
  }
  return SetOfOne("value", std::move(value));
}

/// Its rows go on through the step one by one, so they may as well be those of another plan.
bool WorksRowByRow(const Plan& step) {
  return std::holds_alternative<ExpandNode>(step.node) ||
         std::holds_alternative<FilterNode>(step.node) ||
         std::holds_alternative<ProjectNode>(step.node);
}

}  // namespace

FromRows BindTableFunction(Binding& binding, const Environment& lateral,
                           const ast::FromItem& item) {
  const auto& function = std::get<ast::TableFunction>(item.source);
  const VisibleNames nothing;
  const Scope scope{&nothing, {}, lateral};
  Range range{item.alias ? item.alias->name.text : DefaultLabel(function.calls[0].call)};
  ExpandNode node;
  for (const ast::TableCall& call : function.calls) {
    binding.CountRelation(call.call.position);
    const NamedSet& set = node.sets.emplace_back(
        NameSet(binding, BindTableCall({binding, scope, "a function in FROM"}, call)));
    const std::string unnamed = function.calls.size() == 1 ? range.name : DefaultLabel(call.call);
    for (std::size_t column = 0; column < set.ids.size(); ++column) {
      const std::string& name = set.call.columns[column].name;
      range.columns.push_back({name.empty() ? unnamed : name, binding.Read(set.ids[column])});
    }
  }
  if (function.with_ordinality) {
    node.ordinality = binding.columns.Add("ordinality", kBigIntType);
    range.columns.push_back({"ordinality", binding.Read(*node.ordinality)});
  }
  FromRows relation{MakeOneRow(), {{range}, range.columns}, true};
  AddExpansion(binding, relation.plan, std::move(node));
  if (item.alias) {
    ApplyAlias(*item.alias, relation.names);
  }
  relation.names.ranges[0].is_value =
      range.columns.size() == 1 && function.calls[0].columns.empty();
  return relation;
}

bool ExpandsRowsOf(Binding& binding, const Plan& left, Plan& right) {
  bool expands = false;
  const Plan* step = &right;
  for (; WorksRowByRow(*step); step = step->inputs[0].get()) {
    expands = expands || std::holds_alternative<ExpandNode>(step->node);
  }
  if (!expands || !IsOneRow(*step)) {
    return false;
  }
  const std::set<ColumnId> columns = OutputSet(left);
  bool reads = false;
  VisitAllSteps(right,
                [&](ExpressionPtr& part) { reads = reads || ReadsAnyOf(binding, *part, columns); });
  return reads;
}

void AddRowSteps(Binding& binding, PlanPtr& left, PlanPtr right) {
  const std::set<ColumnId> columns = OutputSet(*left);
  PlanPtr* step = &right;
  for (; WorksRowByRow(**step); step = (*step)->inputs.data()) {
    if (auto* projection = std::get_if<ProjectNode>(&(*step)->node)) {
      for (const ColumnId id : columns) {
        projection->columns.push_back({id, binding.Read(id)});
      }
      binding.term_count += columns.size();
    }
  }
  *step = std::move(left);
  left = std::move(right);
}

void KeepOrderOfSets(Binding& binding, Plan& aggregate) {
  Plan& input = *aggregate.inputs[0];
  std::vector<ExpandNode*> expansions;
  Plan* step = &input;
  for (; WorksRowByRow(*step); step = step->inputs[0].get()) {
    if (auto* expansion = std::get_if<ExpandNode>(&step->node)) {
      expansions.insert(expansions.begin(), expansion);
    }
  }
  for (NamedAggregate& named : std::get<AggregateNode>(aggregate.node).aggregates) {
    if (!IsOneRow(*step) || !named.aggregate.sees_row_order()) {
      continue;
    }
    for (ExpandNode* expansion : expansions) {
      if (!expansion->ordinality) {
        expansion->ordinality = binding.columns.Add("ordinality", kBigIntType);
      }
      named.aggregate.arguments.push_back(CarryUp(binding, input, *expansion->ordinality));
      named.aggregate.order.emplace_back();
    }
  }
}

}  // namespace orrery::binder
