#include "engine/bind/column_defaults.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

#include "engine/bind/bind_values.h"
#include "engine/expression/evaluator.h"
#include "engine/parse/fail_at.h"

namespace orrery {
namespace binder {
namespace {

bool HasPart(const ast::Expr& value, ast::ExprKind kind) {
  return value.kind == kind || std::ranges::any_of(value.arguments, [&](const ast::Expr& part) {
           return HasPart(part, kind);
         });
}

void CheckReadsNoRows(const ast::Expr& value) {
  if (value.kind == ast::ExprKind::kColumn || value.kind == ast::ExprKind::kDefault ||
      value.query) {
    Reject(value.position, "A DEFAULT cannot read a column or a subquery.");
  }
  std::ranges::for_each(value.arguments, CheckReadsNoRows);
}

ExpressionPtr BindDefaultValue(Binding& binding, const ast::Expr& value,
                               const ColumnDefinition& column) {
  const VisibleNames nothing;
  const Scope scope{&nothing};
  return BindStoredValue({binding, scope, "DEFAULT"}, value, column);
}

/// A row without its time key is a snapshot, which has a time of its own.
std::vector<std::size_t> ColumnsToCompute(const TableDefinition& table,
                                          const std::vector<std::size_t>& brought) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (!table.columns[column].default_expression.empty() && column != table.time_key &&
        std::ranges::count(brought, column) == 0) {
      columns.push_back(column);
    }
  }
  return columns;
}

}  // namespace

void DropDefault(ColumnDefinition& column) {
  column.default_value.reset();
  column.default_expression.clear();
  column.default_enums.clear();
}

void SetDefault(Binding& binding, const ast::Default& syntax, ColumnDefinition& column) {
  CheckReadsNoRows(syntax.value);
  std::vector<SourceName> earlier = std::exchange(binding.dependencies.names, {});
  const ExpressionPtr bound = BindDefaultValue(binding, syntax.value, column);
  std::vector<SourceName> enums = std::exchange(binding.dependencies.names, std::move(earlier));
  DropDefault(column);
  if (HasPart(syntax.value, ast::ExprKind::kCall)) {
    if (HasPart(syntax.value, ast::ExprKind::kParameter)) {
      Reject(syntax.value.position, "A DEFAULT that calls a function cannot have parameters.");
    }
    column.default_expression = syntax.text;
    column.default_enums = std::move(enums);
  } else if (Value value = ValueOf(bound, syntax.value.position); !value.is_null()) {
    column.default_value = std::move(value);
  }
}

ExpressionPtr DefaultOf(Binding& binding, const ColumnDefinition& column) {
  if (column.default_expression.empty()) {
    return MakeConstant(column.default_value.value_or(Value::Null(column.type)));
  }
  binding.stored_enums = &column.default_enums;
  const absl::Cleanup forget = [&] { binding.stored_enums = nullptr; };
  try {
    return BindDefaultValue(binding, *ParseExpression(column.default_expression), column);
  } catch (const Error& error) {
    // Its position is in a text that the user has not sent.
    Fail(error.kind(), "In the default {}: {}", column.default_expression, error.what());
  }
}

void AddComputedDefaults(Binding& binding, const TableDefinition& table,
                         std::vector<std::size_t>& columns, BoundQuery& rows) {
  for (const std::size_t column : ColumnsToCompute(table, columns)) {
    const ExpressionPtr value = DefaultOf(binding, table.columns[column]);
    rows.columns.push_back(
        {table.columns[column].name, AddColumns(binding, rows.plan, {&value, 1}).front()});
    columns.push_back(column);
  }
}

}  // namespace binder

std::vector<ComputedDefault> BindComputedDefaults(const TableDefinition& table,
                                                  const std::vector<std::size_t>& brought,
                                                  const BindContext& context) {
  binder::Binding binding(context);
  std::vector<ComputedDefault> defaults;
  for (const std::size_t column : binder::ColumnsToCompute(table, brought)) {
    const Evaluator evaluator(binder::DefaultOf(binding, table.columns[column]), {});
    defaults.push_back(
        {column, [evaluator](std::size_t row_count) { return evaluator.Evaluate({row_count}); }});
  }
  return defaults;
}

}  // namespace orrery
