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

/// Before joins reorder the input of an aggregate step: if that input is only the rows of
/// functions, aggregates such as `array_agg` are made to sort them back.
void KeepOrderOfSets(Binding& binding, Plan& aggregate);

}  // namespace orrery::binder
