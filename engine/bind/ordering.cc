#include "engine/bind/ordering.h"

#include <charconv>
#include <cstdint>
#include <utility>

#include "engine/bind/bind_expression.h"
#include "engine/expression/json_comparison.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

/// None if it is absent or NULL.
std::optional<std::uint64_t> BindRowCount(Binding& binding, const Environment& environment,
                                          const std::optional<ast::Expr>& syntax,
                                          std::string_view clause_name) {
  if (!syntax) {
    return std::nullopt;
  }
  const Value count = Locating(syntax->position, [&] {
    ExpressionPtr value = BindRowless(binding, environment, *syntax, clause_name);
    if (!value->untyped && !value->type.is_number()) {
      Reject(syntax->position, "{} needs a number, not {}.", clause_name, value->type.ToString());
    }
    return ValueOf(MakeCast(std::move(value), kBigIntType, binding.expressions), syntax->position);
  });
  if (count.is_null()) {
    return std::nullopt;
  }
  if (count.As<std::int64_t>() < 0) {
    Reject(syntax->position, "{} cannot be negative.", clause_name);
  }
  return count.As<std::int64_t>();
}

}  // namespace

std::optional<std::size_t> ColumnByNumber(const ast::Expr& key, std::size_t column_count,
                                          std::string_view clause_name) {
  if (key.kind == ast::ExprKind::kString) {
    Reject(key.position, "{} cannot take a text constant. Names are quoted with double quotes.",
           clause_name);
  }
  if (key.kind != ast::ExprKind::kNumber) {
    return std::nullopt;
  }
  std::size_t number = 0;
  const char* end = key.text.data() + key.text.size();
  if (std::from_chars(key.text.data(), end, number).ptr != end || number < 1 ||
      number > column_count) {
    Reject(key.position, "{} {} is not a position in the SELECT list, which runs from 1 to {}.",
           clause_name, key.text, column_count);
  }
  return number - 1;
}

const OutputColumn& FindOutputColumn(std::span<const OutputColumn> columns, const ast::Expr& key) {
  if (const std::optional<std::size_t> number = ColumnByNumber(key, columns.size(), "ORDER BY")) {
    return columns[*number];
  }
  if (key.kind != ast::ExprKind::kColumn || key.names.size() > 1) {
    Reject(key.position,
           "After UNION, INTERSECT, EXCEPT or VALUES, ORDER BY takes only the names and positions "
           "of the result's columns. For an expression, put the query in FROM.");
  }
  std::vector<NamedValue> named;
  std::vector<std::string> names;
  for (const OutputColumn& column : columns) {
    named.push_back({column.name});
    names.push_back(column.name);
  }
  const ast::Name& name = key.names[0];
  const NamedValue* found = FindByName(named, name);
  if (found == nullptr) {
    FailAt(name.position, sqlstate::kUndefinedColumn, "The result has no column \"{}\".{}",
           name.text, Suggestion(name.text, names));
  }
  return columns[found - named.data()];
}

ColumnId SortColumnFor(Binding& binding, PlanPtr& plan, ColumnId id) {
  const ExpressionPtr key = AsSortKey(binding.Read(id));
  return key->kind == ExpressionKind::kColumn ? id : AddColumns(binding, plan, {&key, 1})[0];
}

void AddSortAndLimit(Binding& binding, const Environment& environment, const ast::Query& query,
                     std::vector<SortKey> keys, PlanPtr& plan) {
  LimitNode limit{BindRowCount(binding, environment, query.limit, "LIMIT"),
                  BindRowCount(binding, environment, query.offset, "OFFSET").value_or(0)};
  if (query.with_ties && limit.count > 0) {
    AddLimitPerPartition(binding, plan, {}, keys, {limit.offset + *limit.count}, "rank");
    limit.count.reset();
  }
  if (!keys.empty()) {
    plan = MakePlan(SortNode{std::move(keys)}, std::move(plan));
  }
  if (limit.count || limit.offset > 0) {
    plan = MakePlan(limit, std::move(plan));
  }
}

}  // namespace orrery::binder
