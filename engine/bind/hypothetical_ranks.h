#pragma once

#include "engine/bind/bind_expression.h"

namespace orrery::binder {

/// `rank(values) WITHIN GROUP (ORDER BY keys)`, and likewise dense_rank, percent_rank and
/// cume_dist: what the window function would give one more row with those values.
[[nodiscard]] bool IsHypotheticalRank(const ast::Expr& call);

/// As counts of the rows that sort before the values.
[[nodiscard]] ExpressionPtr BindHypotheticalRank(const Clause& clause, const ast::Expr& call);

}  // namespace orrery::binder
