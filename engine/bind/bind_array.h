#pragma once

#include <optional>

#include "engine/bind/bind_expression.h"

namespace orrery::binder {

/// `ARRAY[...]`, perhaps directly under a cast to an array.
[[nodiscard]] ExpressionPtr BindArray(const Clause& clause, const ast::Expr& syntax,
                                      std::optional<Type> cast_to);
[[nodiscard]] ExpressionPtr BindArraySubquery(const Clause& clause, const ast::Expr& syntax);
[[nodiscard]] ExpressionPtr BindSubscripts(const Clause& clause, const ast::Expr& syntax);
/// What `SET column[i] = value` makes of `array`, which may be jsonb.
[[nodiscard]] ExpressionPtr BindElementAssignment(const Clause& clause, const ExpressionPtr& array,
                                                  const ast::Assignment& assignment);
/// ANY or ALL over an array.
[[nodiscard]] ExpressionPtr BindQuantifiedArray(const Clause& clause, const ast::Expr& syntax);

}  // namespace orrery::binder
