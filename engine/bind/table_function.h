#pragma once

#include "engine/bind/bind_from.h"

namespace orrery::binder {

/// Functions in FROM, under the item's alias. Their arguments may read what `lateral` sees.
[[nodiscard]] FromRows BindTableFunction(Binding& binding, const Environment& lateral,
                                         const ast::FromItem& item);

/// Whether `right` only expands, filters and computes from one row of `left` at a time.
[[nodiscard]] bool ExpandsRowsOf(Binding& binding, const Plan& left, Plan& right);
/// Joins such a plan to `left`, by running its steps on the rows of `left`.
void AddRowSteps(Binding& binding, PlanPtr& left, PlanPtr right);

}  // namespace orrery::binder
