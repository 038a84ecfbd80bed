#pragma once

#include "engine/aggregates/aggregate.h"
#include "engine/bind/bind_expression.h"

namespace orrery::binder {

/// A call of a scalar, aggregate or window function.
[[nodiscard]] ExpressionPtr BindCall(const Clause& clause, const ast::Expr& call);

/// An aggregate function with its DISTINCT, ORDER BY and FILTER, all bound in `arguments`.
[[nodiscard]] Aggregate BindAggregateCall(const Clause& arguments, const ast::Expr& call);

/// Gives the aggregate to the query that owns it, and returns its column. `call` is for errors.
[[nodiscard]] ExpressionPtr AddAggregate(const Clause& clause, const ast::Expr& call,
                                         Aggregate aggregate);

[[nodiscard]] ExpressionPtr BindGroupingCall(const Clause& clause, const ast::Expr& call);

}  // namespace orrery::binder
