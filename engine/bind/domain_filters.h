#pragma once

#include <span>

#include "engine/bind/binding.h"
#include "engine/bind/plan_walk.h"

// A correlated subquery runs for the distinct values of a copy of its host: its domain. A function
// such as jsonb_each fails on a value of the wrong kind, so the conditions that keep a row of the
// host from it must keep that row out of the domain too.

namespace orrery::binder {

/// Finds a domain in a plan.
struct DomainHandle {
  /// The first key of the step that takes the distinct values.
  ColumnId key{};
  /// The input of that step, by the host's ids. It has only columns that conditions may read.
  Substitutes columns;
};

[[nodiscard]] bool CallsSetFunction(const Plan& plan);

/// Applies those `conditions` that it can to each of the domains that is in `plan`. Afterwards the
/// subqueries give any result for a row of the host that fails one. `position` is for errors.
void FilterDomains(Binding& binding, Plan& plan, std::span<const DomainHandle> domains,
                   const ExpressionList& conditions, std::size_t position);

}  // namespace orrery::binder
