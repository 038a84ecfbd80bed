#pragma once

#include "engine/bind/bind_expression.h"

// Operators, and the forms that stand for several comparisons. Operands may be rows: `(a, b)`.

namespace orrery::binder {

/// An operator, or IS DISTINCT FROM.
[[nodiscard]] ExpressionPtr BindOperator(const Clause& clause, const ast::Expr& syntax);

[[nodiscard]] ExpressionPtr BindBetween(const Clause& clause, const ast::Expr& syntax);

/// IN, ANY and ALL, over a list or a subquery.
[[nodiscard]] ExpressionPtr BindQuantified(const Clause& clause, const ast::Expr& syntax);

}  // namespace orrery::binder
