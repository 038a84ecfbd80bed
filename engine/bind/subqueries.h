#pragma once

#include <set>

#include "engine/bind/binding.h"

// Gives the deferred parts of expressions their steps in the plan.

namespace orrery::binder {

/// Adds what the expression needs to `host`, whose rows it will be evaluated for.
[[nodiscard]] ExpressionPtr AttachSubqueries(Binding& binding, PlanPtr& host,
                                             const ExpressionPtr& expression);

/// The same for the ON clause of an outer join: each subquery goes to the side that it reads.
[[nodiscard]] ExpressionPtr AttachSubqueriesToSides(Binding& binding, PlanPtr& left, PlanPtr& right,
                                                    const ExpressionPtr& condition);

[[nodiscard]] bool HasSubquery(const Binding& binding, const Expression& expression);

/// Also through the subqueries that it has yet to attach.
[[nodiscard]] bool ReadsAnyOf(Binding& binding, const Expression& expression,
                              const std::set<ColumnId>& columns);

/// Keeps the rows that meet `condition`. A term that is IN or EXISTS becomes a semi or anti join.
void ApplyCondition(Binding& binding, PlanPtr& host, const ExpressionPtr& condition);

}  // namespace orrery::binder
