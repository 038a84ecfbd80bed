#pragma once

#include <cstddef>
#include <vector>

#include "engine/bind/binding.h"
#include "engine/bind/on_conflict.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

[[nodiscard]] Statement BindInsert(Binding& binding, const ast::Insert& syntax);

/// The column that each value fills. Without a list of columns, they fill the first ones.
[[nodiscard]] std::vector<std::size_t> FilledColumns(const Rights& rights,
                                                     const TableDefinition& table,
                                                     const ast::Names& listed,
                                                     std::size_t value_count, std::size_t position);

/// The rows of `query`, whose outputs fill `columns`, with defaults in the others.
[[nodiscard]] NewRows WholeRows(Binding& binding, const TableDefinition& table, BoundQuery query,
                                std::vector<std::size_t> columns);

}  // namespace orrery::binder
