#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/bind/bind_query.h"

// ORDER BY, LIMIT and OFFSET.

namespace orrery::binder {

/// The column that `GROUP BY 2` or `ORDER BY 2` means, from 0, or none if `key` is not a literal.
[[nodiscard]] std::optional<std::size_t> ColumnByNumber(const ast::Expr& key,
                                                        std::size_t column_count,
                                                        std::string_view clause_name);

/// The column that a sort key of VALUES or of a set operation names or numbers.
[[nodiscard]] const OutputColumn& FindOutputColumn(std::span<const OutputColumn> columns,
                                                   const ast::Expr& key);

void AddSortAndLimit(Binding& binding, const Environment& environment, const ast::Query& query,
                     std::vector<SortKey> keys, PlanPtr& plan);

/// The column by which to sort `id`: itself, or one that is added to the plan.
[[nodiscard]] ColumnId SortColumnFor(Binding& binding, PlanPtr& plan, ColumnId id);

}  // namespace orrery::binder
