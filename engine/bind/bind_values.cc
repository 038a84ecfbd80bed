#include "engine/bind/bind_values.h"

#include <utility>

#include "engine/bind/column_defaults.h"
#include "engine/bind/subqueries.h"
#include "engine/expression/analysis.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// Gives each column its common type.
Schema UnifyColumns(const Binding& binding, const ast::Values& syntax,
                    std::vector<ExpressionList>& columns) {
  Schema schema;
  for (ExpressionList& cells : columns) {
    const std::size_t column = schema.size();
    const Type type =
        Locating(syntax.rows.back()[column].position, [&] { return CommonType(cells, "VALUES"); });
    for (std::size_t row = 0; row < cells.size(); ++row) {
      cells[row] = Locating(syntax.rows[row][column].position,
                            [&] { return MakeCast(cells[row], type, binding.expressions); });
    }
    schema.push_back({fmt::format("column{}", column + 1), type});
  }
  return schema;
}

/// For values that hold subqueries or read an outer query: a union of one plan for each row.
BoundQuery ComputeRows(Binding& binding, const ast::Values& syntax, const Schema& schema,
                       const std::vector<ExpressionList>& columns) {
  BoundQuery result{std::make_unique<Plan>()};
  SetNode set{.all = true};
  for (const Field& field : schema) {
    set.ids.push_back(binding.columns.Add(field.name, field.type));
    result.columns.push_back({field.name, set.ids.back()});
  }
  for (std::size_t row = 0; row < syntax.rows.size(); ++row) {
    binding.CountRelation(syntax.rows[row][0].position);
    PlanPtr& plan = result.plan->inputs.emplace_back(MakeOneRow());
    std::vector<NamedValue> values;
    for (const ExpressionList& cells : columns) {
      values.push_back({schema[values.size()].name, AttachSubqueries(binding, plan, cells[row])});
    }
    set.input_ids.push_back(AddProjection(binding, plan, values));
  }
  result.plan->node = std::move(set);
  return result;
}

}  // namespace

BoundQuery BindValues(Binding& binding, const Environment& environment, const ast::Values& values,
                      std::span<const ColumnDefinition> targets) {
  const VisibleNames nothing;
  const Scope scope{&nothing, {}, environment};
  const Clause clause{binding, scope, "VALUES"};
  std::vector<ExpressionList> columns(values.rows[0].size());
  bool constant = true;
  for (const std::vector<ast::Expr>& row : values.rows) {
    if (row.size() != columns.size()) {
      Reject(row[0].position, "This row has {} values, but the first has {}.", row.size(),
             columns.size());
    }
    for (std::size_t column = 0; column < row.size(); ++column) {
      columns[column].push_back(targets.empty()
                                    ? BindExpression(clause, row[column])
                                    : BindStoredValue(clause, row[column], targets[column]));
      constant = constant && ColumnsOf(*columns[column].back()).empty();
    }
  }
  Schema schema;
  for (const ColumnDefinition& target : targets) {
    schema.push_back({target.name, target.type});
  }
  if (targets.empty()) {
    schema = UnifyColumns(binding, values, columns);
  }
  if (!constant) {
    return ComputeRows(binding, values, schema, columns);
  }
  Batch batch{values.rows.size()};
  for (std::size_t column = 0; column < columns.size(); ++column) {
    Column& cells = batch.columns.emplace_back(schema[column].type);
    cells.Reserve(batch.row_count);
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      cells.AppendValue(ValueOf(columns[column][row], values.rows[row][column].position));
    }
  }
  return BindBatch(binding, schema, std::move(batch));
}

ExpressionPtr BindStoredValue(const Clause& clause, const ast::Expr& syntax,
                              const ColumnDefinition& column) {
  if (syntax.kind == ast::ExprKind::kDefault) {
    return DefaultOf(clause.binding, column);
  }
  ExpressionPtr value = BindExpression(clause, syntax);
  try {
    const bool is_constant = value->kind == ExpressionKind::kConstant;
    value = MakeAssignmentCast(std::move(value), column.type, clause.binding.expressions);
    return is_constant ? MakeConstant(ValueOf(value, syntax.position)) : value;
  } catch (const Error& error) {
    FailAt(syntax.position, error.kind(), "Column \"{}\": {}", column.name, error.what());
  }
}

BoundQuery BindBatch(Binding& binding, const Schema& schema, Batch rows) {
  BoundQuery result;
  ValuesNode node{std::move(rows)};
  for (const Field& field : schema) {
    node.ids.push_back(binding.columns.Add(field.name, field.type));
    result.columns.push_back({field.name, node.ids.back()});
  }
  result.plan = MakePlan(std::move(node));
  return result;
}

}  // namespace orrery::binder
