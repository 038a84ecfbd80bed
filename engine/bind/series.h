#pragma once

#include <string_view>

#include "engine/bind/bind_expression.h"

namespace orrery::binder {

inline constexpr std::string_view kSeriesFunction = "generate_series";

/// The first value, the last value and the step of a call of `generate_series`.
[[nodiscard]] ExpressionList BindSeriesBounds(const Clause& clause, const ast::Expr& call);

/// Repeats each row of `plan` for each value of its series, and returns the values' column.
ColumnId AddSeries(Binding& binding, PlanPtr& plan, ExpressionList bounds);

}  // namespace orrery::binder
