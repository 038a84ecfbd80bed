#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/expression/expression.h"

namespace orrery {

/// The columns that it reads, ascending and without repeats.
[[nodiscard]] std::vector<ColumnId> ColumnsOf(const Expression& expression);

[[nodiscard]] bool SameExpression(const Expression& left, const Expression& right);

/// Whether equal inputs may give different results, as with `random()`.
[[nodiscard]] bool IsVolatile(const Expression& expression);

/// The terms of nested ANDs, in written order. None for a null pointer.
[[nodiscard]] std::vector<ExpressionPtr> Conjuncts(const ExpressionPtr& condition);

/// Asks `replace` about each node, from the top. A null answer keeps the node and looks inside it.
[[nodiscard]] ExpressionPtr Rewrite(
    const ExpressionPtr& expression,
    const std::function<ExpressionPtr(const ExpressionPtr&)>& replace);

/// A number `r` such that the expression sees the finite values of `column` only through
/// `floor(value / r)`: a day's microseconds for `extract(month FROM t)`. At worst 1.
[[nodiscard]] std::int64_t Resolution(const Expression& expression, ColumnId column);

using ColumnNamer = std::function<std::string(ColumnId)>;

/// As SQL, for EXPLAIN.
[[nodiscard]] std::string ExpressionText(const Expression& expression, const ColumnNamer& name);

}  // namespace orrery
