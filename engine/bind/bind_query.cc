#include "engine/bind/bind_query.h"

#include <algorithm>
#include <utility>

#include "engine/bind/bind_select.h"
#include "engine/bind/bind_table.h"
#include "engine/bind/bind_values.h"
#include "engine/bind/ordering.h"
#include "engine/bind/undated_matches.h"
#include "engine/expression/json_comparison.h"
#include "engine/expression/number_types.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/sql_limits.h"

namespace orrery::binder {
namespace {

BoundQuery BindQueryBody(Binding& binding, const Environment& around, const ast::Query& query);

SetKind SetKindOf(ast::SetOperation::Kind kind) {
  if (kind == ast::SetOperation::Kind::kUnion) {
    return SetKind::kUnion;
  }
  return kind == ast::SetOperation::Kind::kIntersect ? SetKind::kIntersect : SetKind::kExcept;
}

const char* KeywordOf(SetKind kind) {
  if (kind == SetKind::kUnion) {
    return "UNION";
  }
  return kind == SetKind::kIntersect ? "INTERSECT" : "EXCEPT";
}

/// A chain of unions becomes one step, so that it nests no deeper as it grows.
void CollectOperands(const ast::SetOperation& operation, std::vector<const ast::Query*>& operands) {
  const ast::Query& left = *operation.left;
  const auto* inner = std::get_if<ast::SetOperation>(&left.body);
  if (inner != nullptr && operation.kind == ast::SetOperation::Kind::kUnion &&
      inner->kind == operation.kind && inner->all == operation.all && left.with.tables.empty() &&
      left.order.empty() && !left.limit && !left.offset) {
    CollectOperands(*inner, operands);
  } else {
    operands.push_back(&left);
  }
  operands.push_back(operation.right.get());
}

ExpressionList ValuesOfColumn(const Binding& binding, std::span<const BoundQuery> inputs,
                              std::size_t column) {
  ExpressionList values;
  for (const BoundQuery& input : inputs) {
    values.push_back(input.columns[column].Value(binding));
  }
  return values;
}

BoundQuery BindSetOperation(Binding& binding, const Environment& environment,
                            const ast::SetOperation& operation) {
  SetNode set{SetKindOf(operation.kind), operation.all};
  const char* keyword = KeywordOf(set.kind);
  std::vector<const ast::Query*> operands;
  CollectOperands(operation, operands);
  std::vector<BoundQuery> inputs;
  for (const ast::Query* operand : operands) {
    inputs.push_back(BindQueryBody(binding, environment, *operand));
    if (inputs.back().columns.size() != inputs[0].columns.size()) {
      Reject(operand->position, "Each side of {} needs as many columns: {} and {} differ.", keyword,
             inputs[0].columns.size(), inputs.back().columns.size());
    }
  }

  std::vector<Type> types;
  for (std::size_t column = 0; column < inputs[0].columns.size(); ++column) {
    const ExpressionList values = ValuesOfColumn(binding, inputs, column);
    types.push_back(
        Locating(operands.back()->position, [&] { return CommonType(values, keyword); }));
  }
  return CombineInputs(binding, std::move(set), std::move(inputs), types, operands);
}

BoundQuery BindAfterWith(Binding& binding, const Environment& environment,
                         const ast::Query& query) {
  if (std::holds_alternative<ast::Select>(query.body)) {
    return BindSelect(binding, environment, query);
  }
  const auto* values = std::get_if<ast::Values>(&query.body);
  BoundQuery result = values != nullptr ? BindValues(binding, environment, *values)
                                        : BindSetOperation(binding, environment,
                                                           std::get<ast::SetOperation>(query.body));
  std::vector<SortKey> keys;
  for (const ast::OrderItem& item : query.order) {
    const ColumnId id = FindOutputColumn(result.columns, item.value).id;
    keys.push_back({SortColumnFor(binding, result.plan, id), {item.descending, item.nulls_first}});
  }
  AddSortAndLimit(binding, environment, query, std::move(keys), result.plan);
  return result;
}

BoundQuery BindQueryBody(Binding& binding, const Environment& around, const ast::Query& query) {
  binding.CountRelation(query.position);
  WithClause with(query.with, around);
  BoundQuery result = BindAfterWith(binding, with.environment(), query);
  with.CheckUnused(binding);
  return result;
}

}  // namespace

WithClause::WithClause(const ast::With& syntax, Environment around) : environment_(around) {
  for (const ast::CommonTable& table : syntax.tables) {
    const ast::Name& name = table.alias.name;
    if (tables_.size() == kMaxRelations) {
      Reject(name.position, "WITH has more than {} queries.", kMaxRelations);
    }
    if (std::ranges::any_of(tables_, [&](const CommonTable& earlier) {
          return SameName(earlier.syntax->alias.name.text, name.text);
        })) {
      Reject(name.position, "WITH names \"{}\" twice.", name.text);
    }
    environment_.common_tables =
        &tables_.emplace_back(&table, environment_, syntax.recursive ? &list_ : nullptr);
  }
  list_.last = environment_.common_tables;
}

void WithClause::CheckUnused(Binding& binding) {
  // From the last, since each may read those before it.
  for (auto table = tables_.rbegin(); table != tables_.rend(); ++table) {
    if (!table->used) {
      binding.unused_plans.push_back(
          BindCommonTable(binding, *table, table->syntax->alias.name).plan);
    }
  }
}

BoundQuery BindQuery(Binding& binding, const Environment& environment, const ast::Query& query) {
  const NestingLevel level(binding.query_depth, kMaxQueryNesting, "Queries", query.position);
  return BindQueryBody(binding, environment, query);
}

BoundQuery BindSubquery(Binding& binding, const Scope& scope, const ast::Query& query) {
  return BindQuery(binding, {&scope, scope.environment.common_tables}, query);
}

void ConvertColumns(Binding& binding, BoundQuery& query, std::span<const Type> types,
                    CastFunction cast) {
  std::vector<NamedValue> values;
  for (const OutputColumn& column : query.columns) {
    try {
      values.push_back(
          {column.name, cast(column.Value(binding), types[values.size()], binding.expressions)});
    } catch (const Error& error) {
      Fail(error.kind(), "Column \"{}\": {}", column.name, error.what());
    }
  }
  const Layout ids = AddProjection(binding, query.plan, values);
  for (std::size_t column = 0; column < ids.size(); ++column) {
    query.columns[column] = {values[column].name, ids[column]};
  }
}

BoundQuery CombineInputs(Binding& binding, SetNode set, std::vector<BoundQuery> inputs,
                         std::span<const Type> types, std::span<const ast::Query* const> operands) {
  BoundQuery result{std::make_unique<Plan>()};
  for (std::size_t column = 0; column < types.size(); ++column) {
    const ExpressionList values = ValuesOfColumn(binding, inputs, column);
    if (set.kind != SetKind::kUnion || !set.all) {
      Locating(operands.back()->position,
               [&] { RefuseJsonText(types[column], KeywordOf(set.kind)); });
    }
    const std::string& name = inputs[0].columns[column].name;
    set.ids.push_back(binding.columns.Add(name, types[column]));
    result.columns.push_back({name, set.ids.back()});
    for (const ExpressionPtr& value :
         std::span(values).first(set.kind == SetKind::kUnion ? values.size() : 1)) {
      binding.sources.emplace(set.ids.back(), value);
    }
    if (set.kind != SetKind::kUnion) {
      NoteMatches(binding, {&values.front(), 1}, {&values.back(), 1}, operands.back()->position);
    }
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    BoundQuery& input = inputs[index];
    Locating(operands[index]->position, [&] { ConvertColumns(binding, input, types, MakeCast); });
    Layout& ids = set.input_ids.emplace_back();
    for (const OutputColumn& column : input.columns) {
      ids.push_back(column.id);
    }
    result.plan->inputs.push_back(std::move(input.plan));
  }
  result.plan->node = std::move(set);
  return result;
}

Query Finish(Binding& binding, BoundQuery query) {
  CheckMatchesAreDated(binding);
  Query result{std::move(query.plan)};
  for (OutputColumn& column : query.columns) {
    result.output.push_back(column.id);
    result.schema.push_back(
        {std::move(column.name), DeliveredType(binding.columns[column.id].type)});
  }
  result.columns = std::move(binding.columns);
  return result;
}

}  // namespace orrery::binder
