#pragma once

#include <cstddef>
#include <string_view>

#include "engine/bind/scope.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

class Grouping;
class SelectSets;
class Windows;

/// Where an expression stands, and so what it may hold.
struct Clause {
  Binding& binding;
  const Scope& scope;
  /// For messages, as in "WHERE".
  std::string_view name;
  /// Each is null where such calls are not allowed.
  Grouping* grouping = nullptr;
  Windows* windows = nullptr;
  SelectSets* sets = nullptr;
};

/// The result may be untyped, and may read stand-ins for subqueries, aggregates and window calls.
[[nodiscard]] ExpressionPtr BindExpression(const Clause& clause, const ast::Expr& syntax);
[[nodiscard]] ExpressionList BindExpressions(const Clause& clause,
                                             std::span<const ast::Expr> syntax);
[[nodiscard]] ExpressionPtr BindCondition(const Clause& clause, const ast::Expr& syntax);

/// Binds an operand that the result will hold `copies` times, and counts it so often.
[[nodiscard]] ExpressionPtr BindRepeated(const Clause& clause, const ast::Expr& syntax,
                                         std::size_t copies);

/// The `Deferred::identity` of a subquery, and of the values that are compared with its rows.
[[nodiscard]] ExpressionList IdentityOf(const ast::Expr& subquery, ExpressionList compared = {});

/// Binds an expression that must not read any row, such as a LIMIT.
[[nodiscard]] ExpressionPtr BindRowless(Binding& binding, const Environment& environment,
                                        const ast::Expr& syntax, std::string_view clause_name);

/// Requires: it reads no column. Throws: kBadValue, at `position`.
[[nodiscard]] Value ValueOf(const ExpressionPtr& expression, std::size_t position);

/// The name that PostgreSQL gives a result column without an alias.
[[nodiscard]] std::string DefaultLabel(const ast::Expr& syntax);

}  // namespace orrery::binder
