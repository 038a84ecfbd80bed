#pragma once

#include "engine/expression/may_fail.h"
#include "engine/logical/column_set.h"
#include "engine/plan/plan_tree.h"

// What can be proved about conditions. A false or null answer proves nothing.

namespace orrery::planning {

/// Whether the expression is NULL whenever all of `columns` are.
[[nodiscard]] bool IsNullWith(const ExpressionPtr& expression, const ColumnSet& columns);

/// Whether a row in which all of `columns` are NULL fails one of the conditions.
[[nodiscard]] bool RejectsNulls(const Conditions& conditions, const ColumnSet& columns);

/// Its simplified conjuncts, with `(a AND b) OR (a AND c)` read as `a` and `b OR c`.
[[nodiscard]] Conditions FactoredConjuncts(const ExpressionPtr& condition);

[[nodiscard]] bool ContainsTerm(const Conditions& terms, const ExpressionPtr& wanted);

[[nodiscard]] bool IsColumnEquality(const Expression& condition);

/// Whether it only compares columns with constants, and so cannot fail on any row.
[[nodiscard]] bool IsPlainTest(const Expression& condition);

/// A plain test of `columns` alone that follows from an OR over these and other columns.
[[nodiscard]] ExpressionPtr ImpliedTest(const ExpressionPtr& condition, const ColumnSet& columns);

}  // namespace orrery::planning
