#include "engine/bind/constraint_formulas.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "engine/bind/bind_expression.h"
#include "engine/expression/analysis.h"
#include "engine/expression/json_comparison.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/tokens.h"

namespace orrery::binder {
namespace {

std::shared_ptr<const ast::Expr> ParseFormula(const RowFormula& formula) {
  if (formula.is_plain_column()) {
    return std::make_shared<ast::Expr>(
        ast::Expr{.kind = ast::ExprKind::kColumn, .names = {{formula.columns.front()}}});
  }
  return ParseExpression(FormulaText(formula));
}

}  // namespace

std::string FormulaText(const RowFormula& formula) {
  std::string text = formula.pieces.front();
  for (std::size_t index = 0; index < formula.columns.size(); ++index) {
    // A name that was quoted may have touched a word, as in `NOT"sold"`.
    const auto gap = [](bool touches) { return touches ? " " : ""; };
    const std::string& next = formula.pieces[index + 1];
    text += gap(!text.empty() && absl::ascii_isalnum(text.back()));
    text += parser::QuoteUnlessPlain(formula.columns[index]);
    text += gap(!next.empty() && absl::ascii_isalnum(next.front())) + next;
  }
  return text;
}

std::string KeyFormulasText(const TableConstraint& constraint) {
  std::vector<std::string> parts;
  parts.reserve(constraint.key.size());
  for (const RowFormula& part : constraint.key) {
    parts.push_back(part.is_plain_column() ? FormulaText(part) : "(" + FormulaText(part) + ")");
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string ConstraintText(const TableConstraint& constraint) {
  const std::string condition = constraint.condition ? FormulaText(*constraint.condition) : "";
  if (constraint.kind == ConstraintKind::kCheck) {
    return fmt::format("CHECK ({})", condition);
  }
  const char* nulls = constraint.nulls_are_equal ? " NULLS NOT DISTINCT" : "";
  if (constraint.kind == ConstraintKind::kUnique) {
    return fmt::format("UNIQUE{} ({})", nulls, KeyFormulasText(constraint));
  }
  return fmt::format("({}){}{}{}", KeyFormulasText(constraint), nulls,
                     constraint.condition ? " WHERE " : "", condition);
}

BoundConstraint BoundConstraint::For(std::span<const ExpressionPtr> row) const {
  const auto on_row = [&](const ExpressionPtr& formula) {
    return Simplify(Rewrite(formula, [&](const ExpressionPtr& part) {
      return part->kind == ExpressionKind::kColumn ? row[NumberOf(part->column)] : nullptr;
    }));
  };
  BoundConstraint result{.condition = condition ? on_row(condition) : nullptr};
  for (const ExpressionPtr& part : key) {
    const bool may_fail = condition && part->kind != ExpressionKind::kColumn;
    result.key.push_back(may_fail ? MakeCase({{result.condition, on_row(part)}}, nullptr, {})
                                  : on_row(part));
  }
  return result;
}

BoundConstraint BindFormulas(const TableDefinition& table, std::span<const ast::Expr* const> key,
                             const ast::Expr* condition, const BindContext& context,
                             const std::vector<SourceName>& known_enums) {
  Binding binding(context);
  binding.stored_enums = &known_enums;
  VisibleNames names;
  for (const ColumnDefinition& column : table.columns) {
    const ColumnId id = binding.columns.Add(column.name, column.type);
    if (!column.hidden) {
      names.columns.push_back({column.name, binding.Read(id)});
    }
  }
  names.ranges = {{table.name, names.columns}};
  const Scope scope{&names};
  const Clause clause{binding, scope, "a constraint or index"};
  BoundConstraint bound;
  for (const ast::Expr* part : key) {
    bound.key.push_back(AsSortKey(SettleType(BindExpression(clause, *part))));
  }
  if (condition != nullptr) {
    bound.condition = BindCondition(clause, *condition);
  }
  if (binding.volatile_call_count > 0 || !binding.deferred.empty()) {
    Refuse((condition != nullptr ? condition : key.front())->position,
           "A function such as random() in a constraint or index");
  }
  bound.enums = std::move(binding.dependencies.names);
  return bound;
}

BoundConstraint BindConstraint(const TableDefinition& table, const TableConstraint& constraint,
                               const BindContext& context) {
  try {
    BindContext own = context;
    if (!absl::LoadTimeZone(constraint.zone, &own.zone)) {
      Fail(ErrorCode::kNotFound, "This machine lacks the time zone \"{}\".", constraint.zone);
    }
    std::vector<std::shared_ptr<const ast::Expr>> trees;
    std::vector<const ast::Expr*> key;
    key.reserve(constraint.key.size());
    for (const RowFormula& part : constraint.key) {
      key.push_back(trees.emplace_back(ParseFormula(part)).get());
    }
    const auto condition = constraint.condition ? ParseFormula(*constraint.condition) : nullptr;
    return BindFormulas(table, key, condition.get(), own, constraint.enums);
  } catch (const Error& error) {
    Fail(error.kind(), R"(In constraint "{}" of table "{}": {})", constraint.name, table.name,
         error.what());
  }
}

}  // namespace orrery::binder
