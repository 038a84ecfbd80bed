#pragma once

#include <cstddef>
#include <vector>

#include "engine/bind/bind_query.h"

// A constant default is stored as its value. One that calls a function is stored as text, and bound
// by each statement that needs it.

namespace orrery::binder {

void DropDefault(ColumnDefinition& column);

/// Replaces the default that the column has.
void SetDefault(Binding& binding, const ast::Default& syntax, ColumnDefinition& column);

/// Has the column's type, and reads no row.
[[nodiscard]] ExpressionPtr DefaultOf(Binding& binding, const ColumnDefinition& column);

/// Adds to `rows`, which fill `columns`, the other columns whose defaults storage cannot fill in.
void AddComputedDefaults(Binding& binding, const TableDefinition& table,
                         std::vector<std::size_t>& columns, BoundQuery& rows);

}  // namespace orrery::binder
