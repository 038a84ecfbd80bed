#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>

#include "engine/bind/binding.h"
#include "engine/logical/plan_visits.h"

namespace orrery::binder {

[[nodiscard]] std::set<ColumnId> OutputSet(const Plan& plan);

/// Inner, left and full joins, which give whole rows of both sides.
[[nodiscard]] bool IsWrittenJoin(const JoinNode& join);

/// Makes the plan give a column that only its projections hide. Requires: there is one.
ExpressionPtr CarryUp(const Binding& binding, Plan& plan, ColumnId id);

/// It leaves out null pointers.
void VisitDeferred(Deferred& part, const ExpressionVisitor& visit);

[[nodiscard]] bool AreSameExpressions(const ExpressionList& left, const ExpressionList& right);

using Substitutes = std::map<ColumnId, ExpressionPtr>;
[[nodiscard]] ExpressionPtr Substitute(const ExpressionPtr& expression,
                                       const Substitutes& substitutes);

/// The same plan under new ids, which it adds to `renamed`. `position` is for errors.
[[nodiscard]] PlanPtr CopyPlan(Binding& binding, const Plan& plan, Substitutes& renamed,
                               std::size_t position);

/// A scan and the copies that `CopyPlan` has made of it must read the same versions.
void ForScanAndCopies(const Binding& binding, ScanNode& scan,
                      const std::function<void(ScanNode&)>& change);

}  // namespace orrery::binder
