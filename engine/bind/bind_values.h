#pragma once

#include <span>

#include "engine/bind/bind_expression.h"
#include "engine/bind/bind_query.h"

namespace orrery::binder {

/// With `targets`, one for each value of a row, the values are bound as for storing in those.
[[nodiscard]] BoundQuery BindValues(Binding& binding, const Environment& environment,
                                    const ast::Values& values,
                                    std::span<const ColumnDefinition> targets = {});

/// A value to store in a column. It may be DEFAULT.
[[nodiscard]] ExpressionPtr BindStoredValue(const Clause& clause, const ast::Expr& syntax,
                                            const ColumnDefinition& column);

/// Rows that are known already.
[[nodiscard]] BoundQuery BindBatch(Binding& binding, const Schema& schema, Batch rows);

}  // namespace orrery::binder
